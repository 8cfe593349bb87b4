#include "merge/face_ids.h"
#include "merge/attributes.h"
#include "store/driver.h"
#include <string.h>

/* The triangles of one cell share its id. A small mesh may well have regions as small as that. */
enum { MOST_TRIANGLES_OF_ID = 16, LEAST_TRIANGLES = 1000 };

typedef struct label_survey {
    uint32_t offset;
    bool has_region; /* in an earlier chunk, so the rest need no look */
} label_survey;

/* Tells whether any value covers many faces, and counts the vertices that the label has split off. */
static void survey_label(work_unit *unit, void *context)
{
    label_survey *survey = context;
    const mesh *chunk = &unit->mesh;
    const local_index *points = survey->has_region ? NULL : mesh_points(chunk, unit->scratch);
    keyed *labels = points ? ARENA_NEW(unit->scratch, keyed, 2 * (size_t)chunk->face_count) : NULL;
    if (!labels)
        return;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        unit->totals.sums[0] +=
            mesh_row(chunk, v)[survey->offset].label != mesh_row(chunk, points[v])[survey->offset].label;
    for (size_t face = 0; face < chunk->face_count; face++)
        labels[face] = (keyed){mesh_row(chunk, chunk->corners[3 * face])[survey->offset].label, 0};
    sort_keyed(labels, labels + chunk->face_count, chunk->face_count);
    for (size_t i = MOST_TRIANGLES_OF_ID; i < chunk->face_count; i++)
        survey->has_region |= labels[i].key == labels[i - MOST_TRIANGLES_OF_ID].key;
    unit->totals.largest = survey->has_region;
}

/* Faces in random order show no regions either, but they split few vertices of their chunks. */
static bool holds_ids(distributed_mesh *mesh, const attribute *label)
{
    if (label->kind != ATTRIBUTE_LABEL || !label->per_face || label->components ||
        mesh->triangles < LEAST_TRIANGLES || layout_is_scene(&mesh->layout))
        return false;
    cluster_map map = {survey_label, &(label_survey){.offset = label->offset}, .access = CHUNK_KEEP};
    return map_clusters(mesh, &map) == WHITTLE_OK && map.totals.largest == 0 &&
           4 * map.totals.sums[0] > mesh->triangles;
}

typedef struct id_mover {
    attribute_selection vertices, faces; /* the sources of the faces' ids are in the vertices' rows */
    uint32_t field_width;                /* the ids follow the fields in a face's row */
} id_mover;

static void detach_chunk(work_unit *unit, void *context)
{
    const id_mover *mover = context;
    mesh *chunk = &unit->mesh;
    const size_t width = mover->faces.layout.width, fields = mover->field_width;
    attribute_word *rows = ARENA_NEW(unit->scratch, attribute_word, chunk->face_count * width);
    for (size_t face = 0; rows && face < chunk->face_count; face++)
        for (size_t word = 0; word < width; word++)
            rows[face * width + word] =
                word < fields ? unit_face_rows(unit)[face * fields + word]
                              : mesh_row(chunk, chunk->corners[3 * face])[mover->faces.sources[word]];
    unit->payload = (record){.size = chunk->face_count * width * sizeof *rows, .bytes = rows};
    select_words(chunk, &mover->vertices);
}

whittle_status face_ids_detach(distributed_mesh *mesh)
{
    const layout *all = &mesh->layout;
    id_mover mover = {.vertices.layout.doubles = all->doubles,
                      .faces.layout = mesh->face_layout,
                      .field_width = mesh->face_layout.width};
    for (const attribute *at = all->attributes; at < all->attributes + all->count; at++)
        select_attribute(holds_ids(mesh, at) ? &mover.faces : &mover.vertices, at);
    if (mover.vertices.layout.count == all->count)
        return mesh->task->error.status;
    map_clusters(mesh,
                 &(cluster_map){detach_chunk, &mover, CHUNK_CONSUME, mesh, .layout = &mover.vertices.layout});
    mesh->face_layout = mover.faces.layout;
    return mesh->task->error.status;
}

static void attach_chunk(work_unit *unit, void *context)
{
    const id_mover *mover = context;
    const mesh old = unit->mesh;
    mesh *chunk = &unit->mesh;
    const size_t fields = mover->field_width, ids = mover->vertices.layout.width - old.layout->width;
    attribute_word *rows = unit->payloads.items->bytes;
    if (!mesh_allocate(chunk, &mover->vertices.layout, 3 * old.face_count, old.face_count, unit->scratch))
        return;
    chunk->error = old.error;
    for (local_index corner = 0; corner < chunk->vertex_count; corner++) {
        chunk->corners[corner] = corner;
        chunk->vertices[corner] = old.vertices[old.corners[corner]];
        chunk->vertices[corner].tag |= VERTEX_SHARED;
        void *end = mempcpy(mesh_row(chunk, corner), mesh_row(&old, old.corners[corner]),
                            old.layout->width * sizeof *rows);
        memcpy(end, rows + corner / 3 * (fields + ids) + fields, ids * sizeof *rows);
    }
    for (size_t face = 0; face < old.face_count; face++)
        memmove(rows + face * fields, rows + face * (fields + ids), fields * sizeof *rows);
    unit->payload = (record){.size = old.face_count * fields * sizeof *rows, .bytes = rows};
}

whittle_status face_ids_attach(distributed_mesh *mesh)
{
    const layout *all = &mesh->face_layout;
    id_mover mover = {.vertices.layout = mesh->layout};
    if (!layout_find(all, ATTRIBUTE_LABEL, NULL))
        return mesh->task->error.status;
    if (mesh->layout.count + all->count > MAX_ATTRIBUTES)
        return fail(&mesh->task->error, WHITTLE_BAD_INPUT,
                    "the result has more attributes than the limit of %d", MAX_ATTRIBUTES);
    for (const attribute *at = all->attributes; at < all->attributes + all->count; at++)
        select_attribute(at->kind == ATTRIBUTE_LABEL ? &mover.vertices : &mover.faces, at);
    mover.field_width = mover.faces.layout.width;
    map_clusters(mesh,
                 &(cluster_map){attach_chunk, &mover, CHUNK_CONSUME, mesh, .layout = &mover.vertices.layout});
    mesh->face_layout = mover.faces.layout;
    return mesh->task->error.status;
}
