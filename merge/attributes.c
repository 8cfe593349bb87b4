#include "merge/attributes.h"
#include "store/driver.h"

typedef struct selection {
    layout layout;
    uint32_t sources[MAX_ATTRIBUTE_WORDS]; /* of each word, in the old rows */
} selection;

/* In place, since no word moves up. */
static void select_words(work_unit *unit, void *context)
{
    const selection *kept = context;
    mesh *chunk = &unit->mesh;
    attribute_word *to = chunk->attributes;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        for (uint32_t word = 0; word < kept->layout.width; word++)
            *to++ = mesh_row(chunk, v)[kept->sources[word]];
    chunk->layout = &kept->layout;
}

whittle_status drop_attributes(distributed_mesh *mesh, unsigned kinds)
{
    const layout *all = &mesh->layout;
    selection kept = {.layout.doubles = all->doubles};
    for (const attribute *at = all->attributes; at < all->attributes + all->count; at++) {
        if (kinds & KIND_BIT(at->kind))
            continue;
        attribute *copy = &kept.layout.attributes[kept.layout.count++];
        *copy = *at;
        copy->offset = kept.layout.width;
        for (uint32_t word = 0; word < at->width; word++)
            kept.sources[kept.layout.width++] = at->offset + word;
    }
    if (kept.layout.count == all->count)
        return mesh->task->error.status;
    return map_clusters(mesh,
                        &(cluster_map){select_words, &kept, CHUNK_CONSUME, mesh, .layout = &kept.layout});
}
