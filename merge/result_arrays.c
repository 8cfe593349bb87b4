#include "merge/result_arrays.h"
#include "io/omissions.h"
#include "io/words.h"
#include "load/arrays.h"
#include "merge/source_vertices.h"
#include "mesh/join.h"
#include "mesh/pages.h"
#include "store/driver.h"
#include <stdlib.h>

enum { BIN_MESHES, BIN_FACE_ROWS };

/* A named array of the result. */
typedef struct given_array {
    const attribute *first; /* of its components */
    uint32_t offset;        /* in the rows of vertices, or in those of all face data */
    uint64_t note;          /* twice its place among the input's arrays, from 1; plus 1 for 64-bit labels */
} given_array;

typedef struct giver {
    task *task;
    const whittle_mesh *block; /* the input, or an empty one */
    const distributed_mesh *whole;
    bool is_precise;
    given_array arrays[2 * MAX_ATTRIBUTES];
    uint32_t array_count;
    uint32_t face_width; /* the words of the face fields, and then those of the face labels */
    store *gathered;
    mesh joined;
    record_list face_rows;
} giver;

static bool is_named(const attribute *attribute)
{
    return attribute->kind == ATTRIBUTE_FIELD || attribute->kind == ATTRIBUTE_LABEL;
}

/* whittle_mesh has one of each of the unnamed kinds. */
static bool stays_with_vertices(const layout *layout, const attribute *attribute)
{
    const unsigned unnamed = KIND_BIT(ATTRIBUTE_COLOR) | KIND_BIT(ATTRIBUTE_NORMAL) | KIND_BIT(ATTRIBUTE_TEXCOORD);
    if (is_named(attribute))
        return !attribute->per_face;
    return unnamed & KIND_BIT(attribute->kind) && layout_find(layout, attribute->kind, NULL) == attribute;
}

static void warn_of_losses(task *task, const layout *layout, const extras *extras)
{
    json_t *omissions = json_object();
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        if (!is_named(at) && !stays_with_vertices(layout, at) && at->kind != ATTRIBUTE_MATERIAL)
            omit(omissions, "the attribute %s", at->name);
    if (extras_material_count(extras) || layout_find(layout, ATTRIBUTE_MATERIAL, NULL))
        omit(omissions, "materials and their images");
    if (json_array_size(extras->comments))
        omit(omissions, "comments");
    warn_of_omissions(task, ARRAYS_NAME, omissions);
    json_decref(omissions);
}

static bool came_in_fields(const whittle_mesh *block, const attribute *attribute)
{
    for (uint32_t i = 0; !attribute->per_face && i < block->field_count; i++)
        if (!strcmp(block->field_names[i], attribute->name))
            return true;
    return false;
}

static uint64_t note_of(const whittle_mesh *block, const attribute *first)
{
    for (size_t i = 0; block->vertex_count && i < block->array_count; i++)
        if (block->arrays[i].per_face == first->per_face && !strcmp(block->arrays[i].name, array_name(first).text))
            return 2 * (i + 1) + (block->arrays[i].type >= WHITTLE_INT64);
    return 0;
}

static void list_arrays(giver *giver, const layout *layout)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count;
         at += array_components(at)) {
        if (!is_named(at) || came_in_fields(giver->block, at))
            continue;
        const bool is_face_label = at->per_face && at->kind == ATTRIBUTE_LABEL;
        giver->arrays[giver->array_count++] =
            (given_array){at, is_face_label ? giver->face_width : at->offset, note_of(giver->block, at)};
        giver->face_width += is_face_label ? array_components(at) : 0;
    }
}

/* Collective. The result has the input's order and types, which an empty block learns from the others. */
static void choose_arrays(giver *giver)
{
    const whittle_mesh *block = giver->block;
    giver->face_width = giver->whole->face_layout.width;
    list_arrays(giver, &giver->whole->layout);
    list_arrays(giver, &giver->whole->face_layout);
    uint64_t notes[1 + 2 * MAX_ATTRIBUTES] = {block->vertex_count && block->precise_positions};
    for (uint32_t i = 0; i < giver->array_count; i++)
        notes[1 + i] = giver->arrays[i].note;
    comm_max(&giver->task->comm, notes, sizeof notes / sizeof *notes);
    giver->is_precise = notes[0] || giver->whole->layout.doubles;
    for (uint32_t i = 0; i < giver->array_count; i++) {
        const given_array moved = {giver->arrays[i].first, giver->arrays[i].offset, notes[1 + i]};
        uint32_t place = i;
        for (; place && giver->arrays[place - 1].note > moved.note; place--)
            giver->arrays[place] = giver->arrays[place - 1];
        giver->arrays[place] = moved;
    }
}

static void fill_face_rows(const giver *giver, const work_unit *unit, attribute_word *to)
{
    const mesh *chunk = &unit->mesh;
    const size_t field_words = giver->whole->face_layout.width;
    for (size_t face = 0; face < chunk->face_count; face++, to += giver->face_width) {
        if (field_words)
            memcpy(to, unit_face_rows(unit) + face * field_words, field_words * sizeof *to);
        for (const given_array *at = giver->arrays; at < giver->arrays + giver->array_count; at++)
            if (at->first->per_face && at->first->kind == ATTRIBUTE_LABEL)
                memcpy(to + at->offset, mesh_row(chunk, chunk->corners[3 * face]) + at->first->offset,
                       array_components(at->first) * sizeof *to);
    }
}

/* What does not stay with the vertices is cleared, so that it splits none when they are joined. */
static void send_to_caller(work_unit *unit, void *context)
{
    const giver *giver = context;
    const mesh *chunk = &unit->mesh;
    const layout *layout = chunk->layout;
    const int caller = unit->task->comm.threads ? 0 : unit->task->comm.rank;
    const size_t size = (size_t)chunk->face_count * giver->face_width * sizeof(attribute_word);
    attribute_word *rows = size ? store_put(giver->gathered, caller, BIN_FACE_ROWS, unit->order, size) : NULL;
    if (rows)
        fill_face_rows(giver, unit, rows);
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        const local_index count = stays_with_vertices(layout, at) ? 0 : chunk->vertex_count;
        for (local_index v = 0; v < count; v++)
            memset(mesh_row(chunk, v) + at->offset, 0, at->width * sizeof(attribute_word));
    }
    store_put_mesh(giver->gathered, caller, BIN_MESHES, unit->order, chunk);
}

/* Collective. True on a rank that then has its process's mesh. */
static bool join_own_chunks(giver *giver, distributed_mesh *whole)
{
    task *task = giver->task;
    giver->gathered = store_create(task);
    map_clusters(whole, &(cluster_map){send_to_caller, giver, .access = CHUNK_CONSUME});
    store_exchange(task, giver->gathered);
    const record_list parts = store_read(giver->gathered, BIN_MESHES, STORE_CONSUME, &task->scratch);
    giver->face_rows = store_read(giver->gathered, BIN_FACE_ROWS, STORE_CONSUME, &task->scratch);
    store_destroy(giver->gathered);
    return comm_is_caller(&task->comm) && mesh_join(&giver->joined, &whole->layout, parts, false, &task->scratch);
}

/* Not NULL for an empty array, so that an empty block shows which kinds there are. */
static void *allocate(task *task, size_t size)
{
    void *bytes = !task_failed(task) && pool_make_room(&task->pool, size) ? malloc(size + !size) : NULL;
    if (!bytes)
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory for the result's arrays");
    return bytes;
}

static void give_shape(const giver *giver, whittle_mesh *result)
{
    const mesh *mesh = &giver->joined;
    const size_t index_bytes = mesh->face_count * sizeof(uint32_t[3]);
    uint32_t *indices = allocate(giver->task, index_bytes);
    double *doubles = giver->is_precise ? allocate(giver->task, mesh->vertex_count * sizeof(double[3])) : NULL;
    float *floats = giver->is_precise ? NULL : allocate(giver->task, mesh->vertex_count * sizeof(float[3]));
    for (size_t v = 0; doubles && v < mesh->vertex_count; v++)
        memcpy(doubles + 3 * v, mesh->vertices[v].position, sizeof(double[3]));
    for (size_t v = 0; floats && v < mesh->vertex_count; v++)
        for (size_t axis = 0; axis < 3; axis++)
            floats[3 * v + axis] = (float)mesh->vertices[v].position[axis];
    *result = (whittle_mesh){mesh->vertex_count, mesh->face_count, floats, doubles,
                             .indices = indices ? memcpy(indices, mesh->corners, index_bytes) : NULL};
}

/* To rows of `stride` floats. */
static void copy_floats(const mesh *mesh, const attribute *attribute, float *to, size_t stride)
{
    for (local_index v = 0; to && v < mesh->vertex_count; v++)
        memcpy(to + v * stride, mesh_row(mesh, v) + attribute->offset, attribute->width * sizeof *to);
}

static const float *give_floats(const giver *giver, attribute_kind kind)
{
    const mesh *mesh = &giver->joined;
    const attribute *found = layout_find(mesh->layout, kind, NULL);
    float *values = found ? allocate(giver->task, (size_t)mesh->vertex_count * found->width * sizeof *values) : NULL;
    copy_floats(mesh, found, values, found ? found->width : 0);
    return values;
}

/* The names follow the values in one allocation, so they last until `fields` is freed. */
static void give_fields(const giver *giver, whittle_mesh *result)
{
    const mesh *mesh = &giver->joined;
    const size_t count = giver->block->field_count;
    const size_t values_size = round_up(mesh->vertex_count * count * sizeof(float), sizeof(char *));
    float *fields = count ? allocate(giver->task, values_size + count * (sizeof(char *) + ATTRIBUTE_NAME_SIZE)) : NULL;
    if (!fields)
        return;
    const char **names = (const char **)((char *)fields + values_size);
    result->fields = fields;
    result->field_names = names;
    for (const attribute *at = mesh->layout->attributes; at < mesh->layout->attributes + mesh->layout->count; at++) {
        if (at->kind != ATTRIBUTE_FIELD || !came_in_fields(giver->block, at))
            continue;
        const size_t field = result->field_count++;
        names[field] = memcpy((char *)(names + count) + field * ATTRIBUTE_NAME_SIZE, at->name, ATTRIBUTE_NAME_SIZE);
        copy_floats(mesh, at, fields + field, count);
    }
}

static size_t size_of(whittle_scalar type)
{
    return type >= WHITTLE_INT64 ? sizeof(int64_t) : scalar_size((scalar_type)type);
}

/* Gives the end of what it has filled. */
static char *put_values(const given_array *array, whittle_scalar type, const attribute_word *rows, size_t width,
                        size_t count, char *to)
{
    const attribute *first = array->first;
    const size_t size = size_of(type), components = array_components(first);
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < components; i++, to += size) {
            const attribute_word *words = rows + row * width + array->offset + i * first->width;
            if (type >= WHITTLE_INT64)
                memcpy(to, &(int64_t){(int64_t)number_from_words(first, words)}, size);
            else
                put_scalar(first, words, (scalar_type)type, to);
        }
    return to;
}

static whittle_array give_array(const giver *giver, const given_array *array, char name[ATTRIBUTE_NAME_SIZE])
{
    const mesh *mesh = &giver->joined;
    const attribute *first = array->first;
    whittle_scalar type = (whittle_scalar)first->stored;
    if (first->kind == ATTRIBUTE_FIELD)
        type = first->width > 1 ? WHITTLE_FLOAT64 : WHITTLE_FLOAT32;
    else if (array->note % 2)
        type = label_is_signed(first) ? WHITTLE_INT64 : WHITTLE_UINT64;
    const size_t count = first->per_face ? mesh->face_count : mesh->vertex_count;
    char *values = allocate(giver->task, count * array_components(first) * size_of(type)), *to = values;
    if (values && !first->per_face)
        put_values(array, type, mesh->attributes, mesh->layout->width, count, values);
    for (size_t i = 0; values && first->per_face && i < giver->face_rows.count; i++) {
        const record *rows = &giver->face_rows.items[i];
        to = put_values(array, type, rows->bytes, giver->face_width,
                        rows->size / sizeof(attribute_word) / giver->face_width, to);
    }
    return (whittle_array){memcpy(name, array_name(first).text, ATTRIBUTE_NAME_SIZE), values, type,
                           array_components(first), .per_face = first->per_face};
}

/* The names follow the structs in one allocation. */
static void give_arrays(const giver *giver, whittle_mesh *result)
{
    const size_t count = giver->array_count;
    whittle_array *arrays = count ? allocate(giver->task, count * (sizeof *arrays + ATTRIBUTE_NAME_SIZE)) : NULL;
    for (size_t i = 0; arrays && i < count; i++)
        arrays[i] = give_array(giver, &giver->arrays[i], (char *)(arrays + count) + i * ATTRIBUTE_NAME_SIZE);
    result->arrays = arrays;
    result->array_count = arrays ? count : 0;
}

static void give_mesh(const giver *giver, whittle_mesh *result)
{
    const attribute *color = layout_find(giver->joined.layout, ATTRIBUTE_COLOR, NULL);
    give_shape(giver, result);
    result->colors = give_floats(giver, ATTRIBUTE_COLOR);
    result->has_alpha = color && color->width == 4;
    result->normals = give_floats(giver, ATTRIBUTE_NORMAL);
    result->texcoords = give_floats(giver, ATTRIBUTE_TEXCOORD);
    give_fields(giver, result);
    give_arrays(giver, result);
}

whittle_status arrays_write(const whittle_files *files, distributed_mesh *mesh, const extras *extras)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    giver giver = {task, files->input_mesh ? files->input_mesh : &(whittle_mesh){0}, .whole = mesh};
    whittle_mesh *result = files->output_meshes;
    warn_of_losses(task, &mesh->layout, extras);
    choose_arrays(&giver);
    const bool has_mesh = join_own_chunks(&giver, mesh);
    if (has_mesh)
        give_mesh(&giver, result);
    if (comm_max_of(&task->comm, giver.block->wants_source_vertices)) {
        uint64_t *found = has_mesh ? allocate(task, result->vertex_count * sizeof *found) : NULL;
        if (has_mesh)
            result->source_vertices = found;
        find_source_vertices(task, giver.block, extras->offset, giver.joined.vertices,
                             found ? result->vertex_count : 0, found);
    }
    arena_restore(&task->scratch, mark);
    return collective_status(&task->comm);
}

void whittle_mesh_free(whittle_mesh *mesh)
{
    for (size_t i = 0; i < mesh->array_count; i++)
        free((void *)mesh->arrays[i].values);
    const void *const arrays[] = {mesh->positions, mesh->precise_positions, mesh->indices, mesh->colors, mesh->normals,
                                  mesh->texcoords, mesh->fields, mesh->arrays, mesh->source_vertices};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free((void *)arrays[i]);
    *mesh = (whittle_mesh){0};
}
