#include "load/arrays.h"
#include "io/columns.h"
#include "io/words.h"
#include <inttypes.h>

enum { BATCH_VERTICES = 8192 };

_Static_assert((int)WHITTLE_UINT64 == (int)NUMBER_UINT64, "a whittle_scalar is a number_type");

/* Where one number of each row comes from. */
typedef struct column {
    const void *values;
    size_t first, stride; /* in values */
    whittle_scalar type;
    const attribute *attribute;
    uint32_t offset; /* in the row */
} column;

/* The rows of vertices, or of faces. */
typedef struct row_maker {
    layout *layout;
    column columns[MAX_ATTRIBUTE_WORDS];
    uint32_t count;
} row_maker;

static void check_block(const whittle_mesh *block, error_info *error)
{
    const char *flaw = NULL;
    if (block->vertex_count && !block->positions == !block->precise_positions)
        flaw = "give either positions or precise_positions";
    else if (block->triangle_count && !block->indices && !block->long_indices)
        flaw = "it has triangles but no indices";
    else if (block->indices && block->long_indices)
        flaw = "give either indices or long_indices";
    else if (block->field_count && (!block->field_names || (block->vertex_count && !block->fields)))
        flaw = "it has a field_count but no fields or no field_names";
    else if (block->array_count && !block->arrays)
        flaw = "it has an array_count but no arrays";
    if (flaw)
        fail(error, WHITTLE_BAD_OPTIONS, ARRAYS_NAME ": %s", flaw);
    if (block->triangle_count && !block->vertex_count)
        fail(error, WHITTLE_BAD_INPUT, ARRAYS_NAME ": it has triangles but no vertices");
}

static void add_floats(row_maker *rows, const float *values, attribute_kind kind, const char *name,
                       uint32_t width)
{
    const scalar_type stored = kind == ATTRIBUTE_COLOR ? SCALAR_UINT8 : SCALAR_FLOAT32;
    const attribute *added = values ? layout_add(rows->layout, kind, name, stored, width) : NULL;
    for (uint32_t i = 0; added && i < width; i++)
        rows->columns[rows->count++] = (column){values, i, width, WHITTLE_FLOAT32, added, added->offset + i};
}

/* A vector's components have names too, which no scalar may take. */
static bool repeats_a_name(const layout *layout, const attribute *added)
{
    for (const attribute *old = layout->attributes; old < added; old++)
        for (const attribute *own = added; own < layout->attributes + layout->count; own++)
            if (is_named_data(old) &&
                (!strcmp(old->name, own->name) || !strcmp(array_name(old).text, array_name(own).text)))
                return true;
    return false;
}

/* Its values are at `first` in rows of `stride`. False if it has no name of its own, or does not fit. */
static bool add_array(row_maker *rows, const whittle_array *array, size_t first, size_t stride)
{
    const bool is_real = number_is_real(array->type);
    const scalar_type stored = array->type == WHITTLE_INT64    ? SCALAR_INT32
                               : array->type == WHITTLE_UINT64 ? SCALAR_UINT32
                                                               : (scalar_type)array->type;
    const attribute *added = array->name && *array->name
                                 ? layout_add_array(rows->layout, is_real ? ATTRIBUTE_FIELD : ATTRIBUTE_LABEL,
                                                    array->name, stored, array->components, array->per_face)
                                 : NULL;
    for (uint32_t i = 0; added && i < array->components; i++)
        rows->columns[rows->count++] =
            (column){array->values, first + i, stride, array->type, &added[i], added[i].offset};
    return added && !repeats_a_name(rows->layout, added);
}

static const char *flaw_of(const whittle_array *array, const whittle_mesh *block)
{
    for (size_t i = 0; i < sizeof array->reserved / sizeof *array->reserved; i++)
        if (array->reserved[i])
            return "has a reserved word that is not 0";
    if ((unsigned)array->type > WHITTLE_UINT64)
        return "has a type that is not in its enum";
    if (!array->components)
        return "has no components";
    return !array->values && (array->per_face ? block->triangle_count : block->vertex_count) ? "has no values"
                                                                                             : NULL;
}

#define NAMING_RULE "needs a name of its own, under %d bytes, and at most %d attributes fit"

static void describe(const whittle_mesh *block, row_maker *vertices, row_maker *faces, error_info *error)
{
    add_floats(vertices, block->colors, ATTRIBUTE_COLOR, "color", block->has_alpha ? 4 : 3);
    add_floats(vertices, block->normals, ATTRIBUTE_NORMAL, "normal", 3);
    add_floats(vertices, block->texcoords, ATTRIBUTE_TEXCOORD, "texcoord", 2);
    for (uint32_t i = 0; i < block->field_count && error->status == WHITTLE_OK; i++)
        if (!add_array(
                vertices,
                &(whittle_array){block->field_names[i], block->fields, WHITTLE_FLOAT32, .components = 1}, i,
                block->field_count))
            fail(error, WHITTLE_BAD_OPTIONS, ARRAYS_NAME ": field %" PRIu32 " " NAMING_RULE, i,
                 ATTRIBUTE_NAME_SIZE, MAX_ATTRIBUTES);
    for (size_t i = 0; i < block->array_count && error->status == WHITTLE_OK; i++) {
        const whittle_array *array = &block->arrays[i];
        const char *name = array->name ? array->name : "", *flaw = flaw_of(array, block);
        if (flaw)
            fail(error, WHITTLE_BAD_OPTIONS, ARRAYS_NAME ": the array '%.200s' %s", name, flaw);
        else if (!add_array(array->per_face ? faces : vertices, array, 0, array->components))
            fail(error, WHITTLE_BAD_OPTIONS,
                 ARRAYS_NAME ": the array '%.200s' " NAMING_RULE ", counting each component", name,
                 ATTRIBUTE_NAME_SIZE, MAX_ATTRIBUTES);
    }
}

static bool same_attributes(const layout *a, const layout *b)
{
    bool same = a->count == b->count;
    for (const attribute *x = a->attributes, *y = b->attributes; same && x < a->attributes + a->count;
         x++, y++)
        same = x->kind == y->kind && x->stored == y->stored && x->width == y->width &&
               x->components == y->components && !strcmp(x->name, y->name);
    return same;
}

/* Collective. An empty block takes the layouts of the first that is not, and the others must have them. */
static void agree_on_arrays(task *task, const whittle_mesh *block, layout *const own[2])
{
    comm *comm = &task->comm;
    const uint64_t from_end =
        comm_max_of(comm, block->vertex_count ? (uint64_t)(comm->size - comm->rank) : 1);
    const int first = comm->size - (int)from_end;
    const bool precise = comm_max_of(comm, block->vertex_count && block->precise_positions);
    bool same = comm_max_of(comm, block->field_count) == block->field_count &&
                (!block->vertex_count || precise == (block->precise_positions != NULL));
    for (int i = 0; i < 2; i++) {
        layout common = *own[i];
        comm_broadcast(comm, first, &common, sizeof common);
        same = same && (!block->vertex_count || same_attributes(own[i], &common));
        *own[i] = common;
    }
    if (!same)
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             ARRAYS_NAME
             ": rank %d lacks an array that another has, or has others, or in another order or type",
             comm->rank);
}

static void fill_column(source *source, const column *column, const work_loop *run, attribute_word *to,
                        size_t width)
{
    const size_t size = number_size(column->type);
    const value_column from = {(char *)column->values + (column->first + run->index * column->stride) * size,
                               run->count, column->stride * size, 1, .type = column->type};
    if (column->type == WHITTLE_FLOAT32) {
        column_to_floats(&from, 1, &to->real, width);
        return;
    }
    const arena_mark mark = arena_save(&run->task->scratch);
    double *values = ARENA_NEW(&run->task->scratch, double, run->count);
    if (values)
        column_to_doubles(&from, values, 1);
    for (size_t row = 0; values && row < run->count; row++, to += width) {
        source_words(source, column->attribute, values[row], to);
        if (column->type >= WHITTLE_INT64 && number_from_words(column->attribute, to) != values[row])
            fail(&run->task->error, WHITTLE_BAD_INPUT,
                 ARRAYS_NAME ": the label '%s' has %.0f, which is past 32 bits%s",
                 array_name(column->attribute).text, values[row],
                 column->type == WHITTLE_INT64 ? " with a sign" : "");
    }
    arena_restore(&run->task->scratch, mark);
}

/* NULL where there are no attributes. */
static const attribute_word *make_rows(source *source, const row_maker *maker, const work_loop *run)
{
    const size_t width = maker->layout->width;
    attribute_word *rows = width ? ARENA_NEW(&run->task->scratch, attribute_word, run->count * width) : NULL;
    for (const column *column = maker->columns; rows && column < maker->columns + maker->count; column++)
        fill_column(source, column, run, rows + column->offset, width);
    return rows;
}

static void put_vertices(source *source, const row_maker *rows, uint64_t first_vertex)
{
    const whittle_mesh *block = source->files->input_mesh;
    for (work_loop run = loop_own_part(source->task, block->vertex_count, BATCH_VERTICES, NO_PROGRESS);
         loop_next(&run);)
        source->sink->put_entries(
            source, 0,
            &(entry_batch){first_vertex + run.index, run.count,
                           block->positions ? block->positions + 3 * run.index : NULL,
                           block->positions ? NULL : block->precise_positions + 3 * run.index,
                           make_rows(source, rows, &run)});
}

/* The loader knows only the whole table, where a bad index would land in another block. */
static void check_indices(task *task, const whittle_mesh *block, size_t first, size_t end)
{
    for (size_t corner = first; corner < end; corner++) {
        const uint64_t index = block_index(block, corner);
        if (index < block->vertex_count)
            continue;
        const bool was_negative = block->indices && block->vertex_count <= INT32_MAX;
        fail(&task->error, WHITTLE_BAD_INPUT,
             ARRAYS_NAME ": index %" PRId64 " is outside rank %d's %zu vertices",
             was_negative ? (int32_t)index : (int64_t)index, task->comm.rank, block->vertex_count);
        return;
    }
}

static void put_triangles(source *source, const row_maker *rows, const block_place *place)
{
    task *task = source->task;
    const whittle_mesh *block = source->files->input_mesh;
    const bool is_whole = block->vertex_count == place->total[0];
    uint64_t *moved = is_whole ? NULL : ARENA_NEW(&task->scratch, uint64_t, RUN_CORNERS);
    for (work_loop at = loop_own_part(task, block->triangle_count, RUN_TRIANGLES, WHOLE_STAGE);
         loop_next(&at);) {
        const size_t first = 3 * at.index, count = 3 * at.count;
        face_run run = {place->first[1] + at.index, at.count, .face_rows = make_rows(source, rows, &at)};
        if (!is_whole)
            check_indices(task, block, first, first + count);
        for (size_t corner = 0; moved && corner < count; corner++)
            moved[corner] = place->first[0] + block_index(block, first + corner);
        run.indices = is_whole && block->indices ? block->indices + first : NULL;
        run.long_indices = is_whole && block->long_indices ? block->long_indices + first : moved;
        if (!task_failed(task))
            source->sink->put_faces(source, &run);
    }
}

block_place place_of_block(task *task, const whittle_mesh *block)
{
    block_place place = {0};
    size_t count = 0;
    const uint64_t(*sizes)[2] =
        comm_gather(&task->comm, (uint64_t[]){block->vertex_count, block->triangle_count},
                    comm_is_caller(&task->comm), sizeof place.total, &task->scratch, &count);
    for (size_t i = 0; i < count; i++) {
        if (i == (size_t)task->comm.rank)
            memcpy(place.first, place.total, sizeof place.first);
        place.total[0] += sizes[i][0];
        place.total[1] += sizes[i][1];
    }
    return place;
}

void arrays_read(task *task, source *source)
{
    const whittle_mesh *block = source->files->input_mesh;
    row_maker vertices = {.layout = &source->tables[0].layout}, faces = {.layout = &source->face_layout};
    const block_place place = place_of_block(task, block);
    source->tables[0].count = place.total[0];
    check_block(block, &task->error);
    if (!task_failed(task))
        describe(block, &vertices, &faces, &task->error);
    agree_on_arrays(task, block, (layout *[]){vertices.layout, faces.layout});
    if (task_failed(task) || !source->sink->admit(source, place.total[0], place.total[1]))
        return;
    put_vertices(source, &vertices, place.first[0]);
    put_triangles(source, &faces, &place);
}
