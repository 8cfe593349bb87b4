#include "merge/result_columns.h"
#include "io/columns.h"
#include "io/words.h"
#include "mesh/pages.h"
#include <stdlib.h>

bool stays_with_vertices(const layout *layout, const attribute *attribute)
{
    const unsigned unnamed =
        KIND_BIT(ATTRIBUTE_COLOR) | KIND_BIT(ATTRIBUTE_NORMAL) | KIND_BIT(ATTRIBUTE_TEXCOORD);
    if (is_named_data(attribute))
        return !attribute->per_face;
    return unnamed & KIND_BIT(attribute->kind) && layout_find(layout, attribute->kind, NULL) == attribute;
}

static bool came_in_fields(const whittle_mesh *block, const attribute *attribute)
{
    for (uint32_t i = 0; !attribute->per_face && i < block->field_count; i++)
        if (!strcmp(block->field_names[i], attribute->name))
            return true;
    return false;
}

/* Twice its place among the input's arrays, from 1; plus 1 for labels of 64 bits. */
static uint64_t note_of(const whittle_mesh *block, const attribute *first)
{
    for (size_t i = 0; block->vertex_count && i < block->array_count; i++)
        if (block->arrays[i].per_face == first->per_face &&
            !strcmp(block->arrays[i].name, array_name(first).text))
            return 2 * (i + 1) + (block->arrays[i].type >= WHITTLE_INT64);
    return 0;
}

static void list_arrays(result_columns *all, const layout *layout, const whittle_mesh *block)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count;
         at += array_components(at)) {
        if (!is_named_data(at) || came_in_fields(block, at))
            continue;
        const bool is_label = at->kind == ATTRIBUTE_LABEL, is_face_label = is_label && at->per_face;
        const whittle_scalar real = at->width > 1 ? WHITTLE_FLOAT64 : WHITTLE_FLOAT32;
        all->columns[all->count++] =
            (result_column){at, is_face_label ? all->face_width : at->offset, array_components(at),
                            .type = is_label ? (whittle_scalar)at->stored : real};
        all->face_width += is_face_label ? array_components(at) : 0;
    }
}

/* An empty block learns the order and the types from the others. */
void columns_choose(result_columns *all, const distributed_mesh *mesh, const whittle_mesh *block)
{
    comm *comm = &mesh->task->comm;
    *all = (result_columns){.face_width = mesh->face_layout.width};
    all->is_precise =
        comm_max_of(comm, block->vertex_count && block->precise_positions) || mesh->layout.doubles;
    list_arrays(all, &mesh->layout, block);
    list_arrays(all, &mesh->face_layout, block);
    uint64_t notes[2 * MAX_ATTRIBUTES];
    for (uint32_t i = 0; i < all->count; i++)
        notes[i] = note_of(block, all->columns[i].first);
    comm_max(comm, notes, all->count);
    for (uint32_t i = 0; i < all->count; i++) {
        result_column moved = all->columns[i];
        const uint64_t note = notes[i];
        if (note % 2)
            moved.type = label_is_signed(moved.first) ? WHITTLE_INT64 : WHITTLE_UINT64;
        uint32_t place = i;
        for (; place && notes[place - 1] > note; place--) {
            all->columns[place] = all->columns[place - 1];
            notes[place] = notes[place - 1];
        }
        all->columns[place] = moved;
        notes[place] = note;
    }
}

typedef struct allocator {
    task *task;
    result_columns *all;
    whittle_mesh *result;
    size_t bytes; /* so far; none is resident yet, so the budget must have room for their sum */
} allocator;

/* Not NULL for an empty array, so that an empty block shows which kinds there are. */
static void *allocate(allocator *own, size_t size)
{
    own->bytes += size;
    void *bytes =
        !task_failed(own->task) && pool_make_room(&own->task->pool, own->bytes) ? malloc(size + !size) : NULL;
    if (!bytes)
        fail(&own->task->error, WHITTLE_NO_MEMORY, "out of memory for the result's arrays");
    return bytes;
}

/* The names follow the structs in one allocation. */
static void allocate_arrays(allocator *own)
{
    whittle_mesh *result = own->result;
    const size_t count = own->all->count;
    whittle_array *arrays = count ? allocate(own, count * (sizeof *arrays + ATTRIBUTE_NAME_SIZE)) : NULL;
    for (size_t i = 0; arrays && i < count; i++) {
        result_column *column = &own->all->columns[i];
        const bool per_face = column->first->per_face;
        column->stride = column->count * number_size(column->type);
        column->values =
            allocate(own, column->stride * (per_face ? result->triangle_count : result->vertex_count));
        char *name = (char *)(arrays + count) + i * ATTRIBUTE_NAME_SIZE;
        memcpy(name, array_name(column->first).text, ATTRIBUTE_NAME_SIZE);
        arrays[i] = (whittle_array){name, column->values, column->type, column->count, .per_face = per_face};
    }
    result->arrays = arrays;
    result->array_count = arrays ? count : 0;
}

/* `stride` is in floats. */
static void add_floats(result_columns *all, const attribute *attribute, float *values, size_t stride)
{
    all->columns[all->count++] = (result_column){attribute,       attribute->offset, attribute->width,
                                                 WHITTLE_FLOAT32, (char *)values,    stride * sizeof *values};
}

static const float *allocate_floats(allocator *own, const attribute *attribute)
{
    float *values =
        attribute ? allocate(own, own->result->vertex_count * attribute->width * sizeof *values) : NULL;
    if (values)
        add_floats(own->all, attribute, values, attribute->width);
    return values;
}

/* The names follow the values in one allocation, so they last until `fields` is freed. */
static void allocate_fields(allocator *own, const layout *layout, const whittle_mesh *block)
{
    whittle_mesh *result = own->result;
    const size_t count = block->field_count;
    const size_t values_size = round_up(result->vertex_count * count * sizeof(float), sizeof(char *));
    float *fields =
        count ? allocate(own, values_size + count * (sizeof(char *) + ATTRIBUTE_NAME_SIZE)) : NULL;
    if (!fields)
        return;
    const char **names = (const char **)((char *)fields + values_size);
    result->fields = fields;
    result->field_names = names;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        if (at->kind != ATTRIBUTE_FIELD || !came_in_fields(block, at))
            continue;
        const size_t field = result->field_count++;
        names[field] =
            memcpy((char *)(names + count) + field * ATTRIBUTE_NAME_SIZE, at->name, ATTRIBUTE_NAME_SIZE);
        add_floats(own->all, at, fields + field, count);
    }
}

void columns_allocate(result_columns *all, const distributed_mesh *mesh, const whittle_mesh *block,
                      whittle_mesh *result)
{
    const layout *layout = &mesh->layout;
    const attribute *color = layout_find(layout, ATTRIBUTE_COLOR, NULL);
    allocator own = {mesh->task, all, result, 0};
    allocate_arrays(&own);
    allocate_fields(&own, layout, block);
    result->colors = allocate_floats(&own, color);
    result->has_alpha = color && color->width == 4;
    result->normals = allocate_floats(&own, layout_find(layout, ATTRIBUTE_NORMAL, NULL));
    result->texcoords = allocate_floats(&own, layout_find(layout, ATTRIBUTE_TEXCOORD, NULL));
    result->indices = allocate(&own, result->triangle_count * sizeof(uint32_t[3]));
    if (all->is_precise)
        result->precise_positions = allocate(&own, result->vertex_count * sizeof(double[3]));
    else
        result->positions = allocate(&own, result->vertex_count * sizeof(float[3]));
    if (block->wants_source_vertices)
        result->source_vertices = allocate(&own, result->vertex_count * sizeof(uint64_t));
}

void column_fill(const result_column *column, const attribute_word *rows, size_t width, size_t first,
                 size_t count)
{
    const attribute *attribute = column->first;
    const size_t size = number_size(column->type), words = column->type == WHITTLE_FLOAT64 ? 2 : 1;
    for (size_t row = 0; row < count; row++) {
        const attribute_word *from = rows + row * width + column->offset;
        char *to = column->values + (first + row) * column->stride;
        for (uint32_t i = 0; i < column->count; i++, from += words, to += size)
            if (column->type >= WHITTLE_INT64)
                memcpy(to, &(int64_t){(int64_t)number_from_words(attribute, from)}, sizeof(int64_t));
            else
                put_scalar(attribute, from, (scalar_type)column->type, to);
    }
}

void whittle_mesh_free(whittle_mesh *mesh)
{
    for (size_t i = 0; i < mesh->array_count; i++)
        free((void *)mesh->arrays[i].values);
    const void *const arrays[] = {mesh->positions,      mesh->precise_positions, mesh->indices, mesh->colors,
                                  mesh->normals,        mesh->texcoords,         mesh->fields,  mesh->arrays,
                                  mesh->source_vertices};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free((void *)arrays[i]);
    *mesh = (whittle_mesh){0};
}
