/* The chunks go into the arrays one at a time, and only their shared vertices are kept beside. Joining them
 * first took 60 more bytes for each triangle. */
#include "merge/result_arrays.h"
#include "io/omissions.h"
#include "io/words.h"
#include "load/arrays.h"
#include "merge/result_columns.h"
#include "merge/source_vertices.h"
#include "mesh/packed.h"
#include "store/driver.h"
#include <string.h>

enum { PART_MESH, PART_FACE_ROWS };
enum { VERTICES, SHARED_VERTICES, FACES, COUNTS };

typedef struct giver {
    distributed_mesh *whole;
    result_columns columns;
    store *gathered;         /* a bin for each chunk */
    uint64_t counts[COUNTS]; /* in this process's chunks */
    whittle_mesh *result;
    /* The shared vertices that the result has so far, their indices there, and a table of them. */
    mesh shared;
    local_index *indices, *table;
    size_t mask;
} giver;

static void warn_of_losses(task *task, const layout *layout, const extras *extras)
{
    json_t *omissions = json_object();
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        if (!is_named_data(at) && !stays_with_vertices(layout, at) && at->kind != ATTRIBUTE_MATERIAL)
            omit(omissions, "the attribute %s", at->name);
    if (extras_material_count(extras) || layout_find(layout, ATTRIBUTE_MATERIAL, NULL))
        omit(omissions, "materials and their images");
    if (json_array_size(extras->comments))
        omit(omissions, "comments");
    warn_of_omissions(task, ARRAYS_NAME, omissions);
    json_decref(omissions);
}

static void fill_face_rows(const giver *giver, const work_unit *unit, attribute_word *to)
{
    const result_columns *all = &giver->columns;
    const mesh *chunk = &unit->mesh;
    const size_t field_words = giver->whole->face_layout.width;
    for (size_t face = 0; face < chunk->face_count; face++, to += all->face_width) {
        if (field_words)
            memcpy(to, unit_face_rows(unit) + face * field_words, field_words * sizeof *to);
        for (const result_column *at = all->columns; at < all->columns + all->count; at++)
            if (at->first->per_face && at->first->kind == ATTRIBUTE_LABEL)
                memcpy(to + at->offset, mesh_row(chunk, chunk->corners[3 * face]) + at->first->offset,
                       at->count * sizeof *to);
    }
}

/* What does not stay with the vertices is cleared, so that it splits none. */
static void send_to_caller(work_unit *unit, void *context)
{
    giver *giver = context;
    const mesh *chunk = &unit->mesh;
    const layout *layout = chunk->layout;
    const int caller = unit->task->comm.threads ? 0 : unit->task->comm.rank;
    const size_t size = (size_t)chunk->face_count * giver->columns.face_width * sizeof(attribute_word);
    attribute_word *rows =
        size ? store_put(giver->gathered, caller, unit->order, PART_FACE_ROWS, size) : NULL;
    if (rows)
        fill_face_rows(giver, unit, rows);
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        const local_index count = stays_with_vertices(layout, at) ? 0 : chunk->vertex_count;
        for (local_index v = 0; v < count; v++)
            memset(mesh_row(chunk, v) + at->offset, 0, at->width * sizeof(attribute_word));
    }
    store_put_mesh(giver->gathered, caller, unit->order, PART_MESH, chunk);
    giver->counts[VERTICES] += chunk->vertex_count;
    giver->counts[FACES] += chunk->face_count;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        giver->counts[SHARED_VERTICES] += (chunk->vertices[v].tag & VERTEX_SHARED) != 0;
}

/* The index of the earlier vertex with this one's point and row; or else `next`, under which it is noted. */
static local_index index_of_shared(giver *giver, const mesh *chunk, local_index v, local_index next)
{
    mesh *shared = &giver->shared;
    const attribute_word *row = mesh_row(chunk, v);
    const size_t width = chunk->layout->width;
    uint64_t hash = hash_mix(vertex_id(&chunk->vertices[v]));
    for (size_t word = 0; word < width; word++)
        hash = hash_mix(hash + row[word].label);
    size_t slot = hash & giver->mask;
    for (local_index known; (known = giver->table[slot]) != NO_INDEX; slot = (slot + 1) & giver->mask)
        if (same_point(&shared->vertices[known], &chunk->vertices[v]) &&
            !memcmp(mesh_row(shared, known), row, width * sizeof *row))
            return giver->indices[known];
    const local_index added = giver->table[slot] = shared->vertex_count++;
    shared->vertices[added] = chunk->vertices[v];
    memcpy(mesh_row(shared, added), row, width * sizeof *row);
    return giver->indices[added] = next;
}

static void put_position(whittle_mesh *result, size_t index, const double position[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        if (result->positions)
            ((float *)result->positions)[3 * index + axis] = (float)position[axis];
        else
            ((double *)result->precise_positions)[3 * index + axis] = position[axis];
}

/* Leaves the rows of the vertices that are new at the front of the chunk's. */
static void add_vertices(giver *giver, mesh *chunk, local_index *renumbered)
{
    whittle_mesh *result = giver->result;
    const size_t row_size = chunk->layout->width * sizeof(attribute_word), first = result->vertex_count;
    for (local_index v = 0; v < chunk->vertex_count; v++) {
        const local_index next = (local_index)result->vertex_count;
        renumbered[v] =
            chunk->vertices[v].tag & VERTEX_SHARED ? index_of_shared(giver, chunk, v, next) : next;
        if (renumbered[v] != next)
            continue;
        put_position(result, result->vertex_count++, chunk->vertices[v].position);
        if (row_size)
            memmove(mesh_row(chunk, (local_index)(next - first)), mesh_row(chunk, v), row_size);
    }
}

static void add_chunk(giver *giver, uint64_t order, arena *scratch)
{
    const record_list parts = store_read(giver->gathered, order, STORE_CONSUME, scratch);
    mesh chunk = {0};
    if (parts.count)
        mesh_unpack(&chunk, &giver->whole->layout, parts.items[PART_MESH].bytes, scratch);
    local_index *renumbered = ARENA_NEW(scratch, local_index, chunk.vertex_count);
    if (!parts.count || arena_failed(scratch))
        return;
    whittle_mesh *result = giver->result;
    const size_t first_vertex = result->vertex_count, first_face = result->triangle_count;
    add_vertices(giver, &chunk, renumbered);
    uint32_t *corners = (uint32_t *)result->indices + 3 * first_face;
    for (size_t corner = 0; corner < 3 * (size_t)chunk.face_count; corner++)
        corners[corner] = renumbered[chunk.corners[corner]];
    result->triangle_count += chunk.face_count;
    const result_columns *all = &giver->columns;
    for (const result_column *at = all->columns; at < all->columns + all->count; at++)
        if (is_named_data(at->first) && at->first->per_face)
            column_fill(at, parts.items[PART_FACE_ROWS].bytes, all->face_width, first_face, chunk.face_count);
        else
            column_fill(at, chunk.attributes, chunk.layout->width, first_vertex,
                        result->vertex_count - first_vertex);
}

/* The arrays have room for the vertices that prove to be repeats, but those pages are never touched. */
static void give_mesh(giver *giver, const whittle_mesh *block)
{
    task *task = giver->whole->task;
    const uint64_t *counts = giver->counts;
    if (counts[VERTICES] >= NO_INDEX - MESH_SPARE) {
        fail(&task->error, WHITTLE_NO_MEMORY,
             ARRAYS_NAME ": one process's vertices are too many for 32-bit indices");
        return;
    }
    giver->mask = hash_table_size(counts[SHARED_VERTICES]) - 1;
    giver->table = ARENA_NO_INDICES(&task->scratch, giver->mask + 1);
    giver->indices = ARENA_NEW(&task->scratch, local_index, counts[SHARED_VERTICES]);
    mesh_allocate(&giver->shared, &giver->whole->layout, (uint32_t)counts[SHARED_VERTICES], 0,
                  &task->scratch);
    whittle_mesh *result = giver->result;
    *result = (whittle_mesh){counts[VERTICES], .triangle_count = counts[FACES]};
    columns_allocate(&giver->columns, giver->whole, block, result);
    result->vertex_count = result->triangle_count = giver->shared.vertex_count = 0;
    for (work_loop at = loop_over(task, (share){0, store_bin_count(giver->gathered)}, 1, WHOLE_STAGE);
         loop_next(&at);)
        add_chunk(giver, store_bin(giver->gathered, at.index), &task->scratch);
}

whittle_status arrays_write(const whittle_files *files, distributed_mesh *mesh, const extras *extras)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    whittle_mesh block = files->input_mesh ? *files->input_mesh : (whittle_mesh){0};
    block.wants_source_vertices = comm_max_of(&task->comm, block.wants_source_vertices);
    giver giver = {mesh, .gathered = store_create(task),
                   .result = comm_is_caller(&task->comm) ? files->output_meshes : &(whittle_mesh){0}};
    warn_of_losses(task, &mesh->layout, extras);
    columns_choose(&giver.columns, mesh, &block);
    map_clusters(mesh, &(cluster_map){send_to_caller, &giver, .access = CHUNK_CONSUME});
    if (task->comm.threads)
        comm_sum(&task->comm, giver.counts, COUNTS);
    if (store_exchange(task, giver.gathered) == WHITTLE_OK && comm_is_caller(&task->comm))
        give_mesh(&giver, &block);
    store_destroy(giver.gathered);
    arena_restore(&task->scratch, mark);
    if (block.wants_source_vertices)
        find_source_vertices(task, &block, extras->offset, giver.result);
    return collective_status(&task->comm);
}
