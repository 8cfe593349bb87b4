#include "merge/attributes.h"
#include "store/driver.h"

void select_attribute(attribute_selection *selection, const attribute *old)
{
    attribute *copy = &selection->layout.attributes[selection->layout.count++];
    *copy = *old;
    copy->offset = selection->layout.width;
    for (uint32_t word = 0; word < old->width; word++)
        selection->sources[selection->layout.width++] = old->offset + word;
}

/* No word moves up. */
void select_words(mesh *chunk, const attribute_selection *selection)
{
    attribute_word *to = chunk->attributes;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        for (uint32_t word = 0; word < selection->layout.width; word++)
            *to++ = mesh_row(chunk, v)[selection->sources[word]];
    chunk->layout = &selection->layout;
}

static void keep_selected(work_unit *unit, void *selection)
{
    select_words(&unit->mesh, selection);
}

whittle_status drop_attributes(distributed_mesh *mesh, unsigned kinds)
{
    const layout *all = &mesh->layout;
    attribute_selection kept = {.layout.doubles = all->doubles};
    for (const attribute *at = all->attributes; at < all->attributes + all->count; at++)
        if (!(kinds & KIND_BIT(at->kind)))
            select_attribute(&kept, at);
    if (kept.layout.count == all->count)
        return mesh->task->error.status;
    return map_clusters(mesh, &(cluster_map){keep_selected, &kept, CHUNK_CONSUME, mesh,
                                             .layout = &kept.layout, .keeps_faces = true});
}
