#include "load/arrays.h"
#include "io/source.h"
#include "mesh/join.h"
#include "mesh/pages.h"
#include "store/driver.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_VERTICES = 8192 };

static const struct {
    size_t member; /* of whittle_mesh */
    attribute_kind kind;
    const char *name;
    scalar_type stored;
    uint32_t width;
} columns[] = {
    {offsetof(whittle_mesh, colors), ATTRIBUTE_COLOR, "color", SCALAR_UINT8, 3},
    {offsetof(whittle_mesh, normals), ATTRIBUTE_NORMAL, "normal", SCALAR_FLOAT32, 3},
    {offsetof(whittle_mesh, texcoords), ATTRIBUTE_TEXCOORD, "texcoord", SCALAR_FLOAT32, 2},
};

enum { COLUMN_COUNT = sizeof columns / sizeof *columns };

static const float *column_of(const whittle_mesh *mesh, int column)
{
    return *(const float *const *)((const char *)mesh + columns[column].member);
}

/* Which arrays the blocks have, so that an empty block knows too. */
typedef struct presence {
    uint64_t columns[COLUMN_COUNT], precise, field_count;
} presence;

static presence common_arrays(task *task, const whittle_mesh *block)
{
    presence own = {.precise = block->precise_positions != NULL, .field_count = block->field_count};
    for (int column = 0; column < COLUMN_COUNT; column++)
        own.columns[column] = column_of(block, column) != NULL;
    presence all = own;
    comm_max(&task->comm, (uint64_t *)&all, sizeof all / sizeof(uint64_t));
    if (own.field_count != all.field_count || (block->vertex_count && memcmp(&own, &all, sizeof all) != 0))
        fail(&task->error, WHITTLE_BAD_OPTIONS, ARRAYS_NAME ": rank %d lacks an array that another has",
             task->comm.rank);
    return all;
}

static void check_block(const whittle_mesh *block, error_info *error)
{
    const char *flaw = NULL;
    if (block->vertex_count && !block->positions == !block->precise_positions)
        flaw = "give either positions or precise_positions";
    else if (block->triangle_count && !block->indices)
        flaw = "it has triangles but no indices";
    else if (block->field_count && (!block->field_names || (block->vertex_count && !block->fields)))
        flaw = "it has a field_count but no fields or no field_names";
    if (flaw)
        fail(error, WHITTLE_BAD_OPTIONS, ARRAYS_NAME ": %s", flaw);
}

static void describe(const whittle_mesh *block, const presence *present, layout *layout, error_info *error)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (present->columns[column])
            layout_add(layout, columns[column].kind, columns[column].name, columns[column].stored,
                       columns[column].width);
    for (uint32_t field = 0; field < block->field_count; field++) {
        const char *name = block->field_names[field];
        if (!name || !*name || layout_find(layout, ATTRIBUTE_FIELD, name) ||
            !layout_add(layout, ATTRIBUTE_FIELD, name, SCALAR_FLOAT32, 1))
            fail(error, WHITTLE_BAD_OPTIONS,
                 ARRAYS_NAME ": field %" PRIu32 " needs a name of its own, under %d bytes, and at most %d "
                             "attributes fit",
                 field, ATTRIBUTE_NAME_SIZE, MAX_ATTRIBUTES);
    }
}

/* Copies `width` words from each of `count` rows; a stride is the words in a row. */
static void copy_words(void *to, size_t to_stride, const void *from, size_t from_stride, size_t width,
                       size_t count)
{
    for (size_t row = 0; row < count; row++)
        memcpy((float *)to + row * to_stride, (const float *)from + row * from_stride, width * sizeof(float));
}

/* Threads have one block between them, and take a share of it each. */
static work_loop loop_own_part(task *task, uint64_t total, uint64_t step, progress_range part)
{
    return task->comm.threads ? loop_own_share(task, total, step, part)
                              : loop_over(task, (share){0, total}, step, part);
}

static void put_vertices(source *source, const whittle_mesh *block, uint64_t first_vertex)
{
    const size_t width = source->tables[0].layout.width;
    attribute_word *rows =
        width ? ARENA_NEW(&source->task->scratch, attribute_word, BATCH_VERTICES * width) : NULL;
    for (work_loop run = loop_own_part(source->task, block->vertex_count, BATCH_VERTICES, NO_PROGRESS);
         loop_next(&run);) {
        const size_t done = run.index, count = run.count;
        size_t word = 0;
        for (int column = 0; column <= COLUMN_COUNT; column++) {
            const float *values = column < COLUMN_COUNT ? column_of(block, column) : block->fields;
            const size_t words = column < COLUMN_COUNT ? columns[column].width : block->field_count;
            if (values && words) {
                copy_words(rows + word, width, values + done * words, words, words, count);
                word += words;
            }
        }
        source->sink->put_entries(
            source, 0,
            &(entry_batch){first_vertex + done, count, block->positions ? block->positions + 3 * done : NULL,
                           block->positions ? NULL : block->precise_positions + 3 * done, rows});
    }
}

static void put_triangles(source *source, const whittle_mesh *block, uint64_t first_vertex,
                          uint64_t first_face)
{
    task *task = source->task;
    uint64_t *moved = ARENA_NEW(&task->scratch, uint64_t, RUN_CORNERS);
    for (work_loop at = loop_own_part(task, block->triangle_count, RUN_TRIANGLES, WHOLE_STAGE);
         loop_next(&at);) {
        face_run run = {.key = first_face + at.index, .face_count = at.count};
        const uint32_t *indices = block->indices + 3 * at.index;
        /* The loader knows only the whole table, where a bad index would land in another block. */
        uint32_t highest = 0;
        for (size_t corner = 0; corner < 3 * run.face_count; corner++)
            highest = indices[corner] > highest ? indices[corner] : highest;
        if (highest >= block->vertex_count)
            fail(&task->error, WHITTLE_BAD_INPUT,
                 ARRAYS_NAME ": index %" PRIu32 " is past rank %d's %zu vertices", highest, task->comm.rank,
                 block->vertex_count);
        for (size_t corner = 0; first_vertex && corner < 3 * run.face_count; corner++)
            moved[corner] = first_vertex + indices[corner];
        run.indices = first_vertex ? NULL : indices;
        run.long_indices = first_vertex ? moved : NULL;
        if (!task_failed(task))
            source->sink->put_faces(source, &run);
    }
}

void arrays_read(task *task, source *source)
{
    const whittle_mesh *block = source->files->input_mesh;
    const presence present = common_arrays(task, block);
    uint64_t before[2] = {0}, all[2] = {0};
    size_t count = 0;
    const uint64_t(*sizes)[2] =
        comm_gather(&task->comm, (uint64_t[]){block->vertex_count, block->triangle_count},
                    comm_is_caller(&task->comm), sizeof all, &task->scratch, &count);
    for (size_t i = 0; i < count; i++) {
        if (i == (size_t)task->comm.rank)
            memcpy(before, all, sizeof all);
        all[0] += sizes[i][0];
        all[1] += sizes[i][1];
    }
    source->tables[0].count = all[0];
    check_block(block, &task->error);
    if (!task_failed(task))
        describe(block, &present, &source->tables[0].layout, &task->error);
    if (task_failed(task) || !source->sink->admit(source, all[0], all[1]))
        return;
    put_vertices(source, block, before[0]);
    put_triangles(source, block, before[0], before[1]);
}

static void send_to_caller(work_unit *unit, void *gathered)
{
    const comm *comm = &unit->task->comm;
    store_put_mesh(gathered, comm->threads ? 0 : comm->rank, 0, unit->order, &unit->mesh);
}

/* Collective. Each process gets its own chunks. */
static bool join_own_chunks(distributed_mesh *set, arena *arena, mesh *joined)
{
    store *gathered = store_create(set->task);
    map_clusters(set, &(cluster_map){send_to_caller, gathered, .access = CHUNK_CONSUME});
    store_exchange(set->task, gathered);
    const record_list parts = store_read(gathered, 0, STORE_CONSUME, arena);
    store_destroy(gathered);
    return comm_is_caller(&set->task->comm) && mesh_join(joined, &set->layout, parts, false, arena);
}

static void *allocate(task *task, size_t size)
{
    void *bytes = size && pool_make_room(&task->pool, size) ? malloc(size) : NULL;
    if (size && !bytes)
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory for the result's arrays");
    return bytes;
}

static void give_positions(task *task, const mesh *mesh, bool precise, whittle_mesh *result)
{
    double *doubles = precise ? allocate(task, mesh->vertex_count * sizeof(double[3])) : NULL;
    float *floats = precise ? NULL : allocate(task, mesh->vertex_count * sizeof(float[3]));
    for (size_t v = 0; v < mesh->vertex_count; v++)
        for (size_t axis = 0; axis < 3; axis++)
            if (doubles)
                doubles[3 * v + axis] = mesh->vertices[v].position[axis];
            else if (floats)
                floats[3 * v + axis] = (float)mesh->vertices[v].position[axis];
    result->precise_positions = doubles;
    result->positions = floats;
}

static void give_columns(task *task, const mesh *mesh, whittle_mesh *result)
{
    const layout *layout = mesh->layout;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const attribute *found = layout_find(layout, columns[column].kind, NULL);
        const size_t width = found ? columns[column].width : 0;
        float *values = allocate(task, mesh->vertex_count * width * sizeof(float));
        if (values)
            copy_words(values, width, mesh->attributes + found->offset, layout->width, width,
                       mesh->vertex_count);
        memcpy((char *)result + columns[column].member, &values, sizeof values);
    }
}

/* The names follow the values in one allocation, so they last until `fields` is freed. */
static void give_fields(task *task, const mesh *mesh, const whittle_mesh *block, whittle_mesh *result)
{
    const size_t count = block->field_count;
    const size_t values_size = round_up(mesh->vertex_count * count * sizeof(float), sizeof(char *));
    float *fields = allocate(task, values_size + count * (sizeof(char *) + ATTRIBUTE_NAME_SIZE));
    if (!fields)
        return;
    const char **names = (const char **)((char *)fields + values_size);
    for (size_t field = 0; field < count; field++) {
        const attribute *found = layout_find(mesh->layout, ATTRIBUTE_FIELD, block->field_names[field]);
        names[field] =
            memcpy((char *)(names + count) + field * ATTRIBUTE_NAME_SIZE, found->name, ATTRIBUTE_NAME_SIZE);
        if (mesh->vertex_count)
            copy_words(fields + field, count, mesh->attributes + found->offset, mesh->layout->width, 1,
                       mesh->vertex_count);
    }
    result->fields = fields;
    result->field_count = block->field_count;
    result->field_names = names;
}

whittle_status arrays_write(const whittle_files *files, distributed_mesh *mesh, const extras *extras)
{
    (void)extras;
    task *task = mesh->task;
    const whittle_mesh *block = files->input_mesh ? files->input_mesh : &(whittle_mesh){0};
    whittle_mesh *result = files->output_meshes;
    const bool precise = common_arrays(task, block).precise || mesh->layout.doubles;
    const arena_mark mark = arena_save(&task->scratch);
    struct mesh joined;
    if (join_own_chunks(mesh, &task->scratch, &joined)) {
        result->vertex_count = joined.vertex_count;
        result->triangle_count = joined.face_count;
        uint32_t *indices = allocate(task, 3 * sizeof *indices * joined.face_count);
        result->indices =
            indices ? memcpy(indices, joined.corners, 3 * sizeof *indices * joined.face_count) : NULL;
        give_positions(task, &joined, precise, result);
        give_columns(task, &joined, result);
        give_fields(task, &joined, block, result);
    }
    arena_restore(&task->scratch, mark);
    return collective_status(&task->comm);
}

void whittle_mesh_free(whittle_mesh *mesh)
{
    const void *const arrays[] = {mesh->positions, mesh->precise_positions, mesh->indices, mesh->colors,
                                  mesh->normals,   mesh->texcoords,         mesh->fields};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free((void *)arrays[i]);
    *mesh = (whittle_mesh){0};
}
