#include "io/gltf/gltf.h"
#include "io/gltf/plan.h"
#include "io/gltf/spec.h"
#include "io/output.h"
#include "io/paths.h"
#include "io/srgb.h"
#include "io/words.h"
#include "mesh/grow.h"
#include "mesh/pages.h"
#include "store/prefix_sum.h"
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FACE_BITS = 40 };

typedef struct writer {
    task *task;
    const stitched_mesh *mesh;
    gltf_plan plan;
    const attribute *material; /* or NULL */
    output *binary;
    uint64_t start; /* of the buffer in `binary` */
    /* For each group of each of this rank's chunks: its count of faces, and then where they begin. */
    keyed *runs;
    size_t run_count, run_capacity, next_run;
    uint64_t changed[MAX_ATTRIBUTES + 1]; /* for each array, the values that a float could not hold */
} writer;

static void refuse_size(task *task, const char *path, uint64_t size)
{
    if (size > UINT32_MAX)
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: the result needs %.1f GiB or more, and GLB holds under 4; write .gltf, .ply or .h5", path,
             (double)size / 0x1p30);
}

static void refuse_vertices(task *task, const char *path, uint64_t vertex_count)
{
    if (vertex_count > UINT32_MAX)
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: the result has %" PRIu64 " vertices or more, which glTF cannot index; write .h5", path,
             vertex_count);
}

/* A surface has at least half as many vertices as triangles. */
void gltf_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles)
{
    refuse_vertices(task, path, triangles / 2);
    for (int axis = 0; axis < 3 && mesh->triangles; axis++)
        if (!(fmax(mesh->bounds.upper[axis], -mesh->bounds.lower[axis]) <= FLT_MAX))
            fail(&task->error, WHITTLE_BAD_INPUT,
                 "%s: the mesh is too large for glTF's floats; write .ply or .h5", path);
}

void glb_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles)
{
    gltf_plan plan;
    gltf_check_fit(task, path, mesh, triangles);
    gltf_plan_arrays(&plan, mesh, triangles / 2, triangles);
    refuse_size(task, path, plan.images_offset);
}

/* The chunk's faces, sorted by group; NULL on failure. */
static keyed *group_faces(const writer *writer, const mesh *chunk)
{
    arena *scratch = &writer->task->scratch;
    keyed *faces = ARENA_NEW(scratch, keyed, chunk->face_count),
          *spare = ARENA_NEW(scratch, keyed, chunk->face_count);
    if (arena_failed(scratch))
        return NULL;
    const uint32_t last = writer->plan.group_count - 1;
    bool sorted = true;
    for (size_t face = 0; face < chunk->face_count; face++) {
        const uint32_t label = mesh_row(chunk, chunk->corners[3 * face])[writer->material->offset].label;
        faces[face] = (keyed){label < last ? label : last, face};
        sorted = sorted && (!face || faces[face - 1].key <= faces[face].key);
    }
    if (!sorted)
        sort_keyed(faces, spare, chunk->face_count);
    return faces;
}

static size_t group_end(const keyed *faces, size_t begin, size_t count)
{
    size_t end = begin;
    while (end < count && faces[end].key == faces[begin].key)
        end++;
    return end;
}

static void count_runs(void *context, const stitched_chunk *chunk, arena *scratch)
{
    writer *writer = context;
    const keyed *faces = group_faces(writer, &chunk->mesh);
    for (size_t begin = 0, end = 0; faces && begin < chunk->mesh.face_count; begin = end) {
        end = group_end(faces, begin, chunk->mesh.face_count);
        writer->plan.group_faces[faces[begin].key] += end - begin;
        if (GROW(writer->runs, writer->run_capacity, writer->run_count + 1, scratch->error))
            writer->runs[writer->run_count++] =
                (keyed){faces[begin].key << FACE_BITS | chunk->first_face, end - begin};
    }
}

/* Collective. */
static void count_groups(writer *writer, const extras *extras)
{
    task *task = writer->task;
    gltf_plan *plan = &writer->plan;
    plan->group_count = extras_material_count(extras) + 1;
    plan->group_faces = ARENA_ZEROED(&task->scratch, uint64_t, plan->group_count);
    if (task_failed(task))
        return;
    if (!writer->material) {
        plan->group_faces[plan->group_count - 1] = plan->face_count;
        return;
    }
    map_stitched(writer->mesh, CHUNK_KEEP, count_runs, writer);
    comm_sum(&task->comm, plan->group_faces, plan->group_count);
    prefix_sum(task, writer->runs, writer->run_count);
}

static float finite_or_zero(double value)
{
    return fabs(value) <= FLT_MAX ? (float)value : 0;
}

static void encode_normal(const attribute_word *words, float *to)
{
    attribute_word unit[3] = {words[0], words[1], words[2]};
    const bool usable = normalize_words(unit);
    for (int axis = 0; axis < 3; axis++)
        to[axis] = usable ? unit[axis].real : (float)(axis == 2);
}

static void encode_colors(const stitched_chunk *chunk, const attribute *color, float *values, uint16_t *to)
{
    for (size_t i = 0; i < chunk->owned_count; i++)
        memcpy(values + 3 * i, mesh_row(&chunk->mesh, chunk->owned[i]) + color->offset, sizeof(float[3]));
    SIMD_PICK(srgb_to_linear)(values, 3 * (size_t)chunk->owned_count);
    for (size_t i = 0; i < chunk->owned_count; i++) {
        const float alpha =
            color->width > 3 ? mesh_row(&chunk->mesh, chunk->owned[i])[color->offset + 3].real : 1;
        for (size_t k = 0; k < 3; k++)
            to[4 * i + k] = (uint16_t)lrintf(values[3 * i + k] * UINT16_MAX);
        to[4 * i + 3] = alpha >= 1 ? UINT16_MAX : alpha > 0 ? (uint16_t)lrintf(alpha * UINT16_MAX) : 0;
    }
}

/* Returns how many of a field's or label's values came out as others. */
static uint64_t encode_floats(const stitched_chunk *chunk, const vertex_array *array, float *to)
{
    const attribute *attribute = array->attribute;
    uint64_t changed = 0;
    for (size_t i = 0; i < chunk->owned_count; i++, to += array->components) {
        const attribute_word *words = mesh_row(&chunk->mesh, chunk->owned[i]) + attribute->offset;
        if (attribute->kind == ATTRIBUTE_NORMAL) {
            encode_normal(words, to);
        } else if (attribute->kind == ATTRIBUTE_TANGENT) {
            encode_normal(words, to);
            to[3] = words[3].real < 0 ? -1 : 1;
        } else if (attribute->kind == ATTRIBUTE_TEXCOORD) {
            to[0] = finite_or_zero(words[0].real);
            to[1] = finite_or_zero(1 - (double)words[1].real);
        } else {
            const double number = number_from_words(attribute, words);
            to[0] = finite_or_zero(number);
            if (array->components > 1)
                to[1] = finite_or_zero(number - round_to_float(number));
            if (!(fabs(number) <= FLT_MAX) || (array->components == 1 && to[0] != number))
                changed++;
        }
    }
    return changed;
}

static void write_vertices(writer *writer, const stitched_chunk *chunk)
{
    const gltf_plan *plan = &writer->plan;
    float *values = ARENA_NEW(&writer->task->scratch, float, 4 * (size_t)chunk->owned_count);
    uint16_t *shorts = ARENA_NEW(&writer->task->scratch, uint16_t, 4 * (size_t)chunk->owned_count);
    for (const vertex_array *array = plan->arrays;
         array < plan->arrays + plan->array_count && !task_failed(writer->task); array++) {
        const bool color = array->attribute && array->attribute->kind == ATTRIBUTE_COLOR;
        if (color)
            encode_colors(chunk, array->attribute, values, shorts);
        else if (array->attribute)
            writer->changed[array - plan->arrays] += encode_floats(chunk, array, values);
        else
            for (size_t i = 0; i < chunk->owned_count; i++)
                for (size_t axis = 0; axis < 3; axis++)
                    values[3 * i + axis] =
                        (float)(chunk->mesh.vertices[chunk->owned[i]].position[axis] - plan->origin[axis]);
        output_write(writer->binary, color ? (void *)shorts : values,
                     (size_t)chunk->owned_count * array->stride,
                     writer->start + array->offset + chunk->first_vertex * array->stride);
    }
}

static void write_chunk(void *context, const stitched_chunk *chunk, arena *scratch)
{
    writer *writer = context;
    write_vertices(writer, chunk);
    const size_t count = chunk->mesh.face_count, face_size = 3 * (size_t)writer->plan.index_size;
    const keyed *faces = writer->material ? group_faces(writer, &chunk->mesh) : NULL;
    char *bytes = arena_take(scratch, count, face_size);
    if (task_failed(writer->task))
        return;
    for (size_t i = 0; i < count; i++) {
        const local_index *corners = chunk->mesh.corners + 3 * (faces ? faces[i].value : i);
        for (size_t k = 0; k < 3; k++)
            if (face_size == sizeof(uint16_t[3]))
                ((uint16_t *)bytes)[3 * i + k] = (uint16_t)chunk->numbers[corners[k]];
            else
                ((uint32_t *)bytes)[3 * i + k] = (uint32_t)chunk->numbers[corners[k]];
    }
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        end = faces ? group_end(faces, begin, count) : count;
        const uint64_t first = faces ? writer->runs[writer->next_run++].value : chunk->first_face;
        output_write(writer->binary, bytes + begin * face_size, (end - begin) * face_size,
                     writer->start + writer->plan.indices_offset + first * face_size);
    }
}

/* Collective. */
static void warn_of_changes(writer *writer, const char *path)
{
    comm_sum(&writer->task->comm, writer->changed, writer->plan.array_count);
    for (uint32_t i = 0; i < writer->plan.array_count; i++) {
        const attribute *attribute = writer->plan.arrays[i].attribute;
        if (writer->changed[i])
            task_warn(writer->task, "%s: %" PRIu64 " values of '%s' are %s", path, writer->changed[i],
                      attribute->name,
                      gltf_holds_ids(attribute) ? "rounded, since glTF's ids are floats"
                                                : "written as 0, since glTF forbids NaN and infinity");
    }
}

static void write_image_part(void *context, const void *bytes, size_t size, uint64_t offset)
{
    const writer *writer = context;
    output_write(writer->binary, bytes, size, writer->start + writer->plan.images_offset + offset);
}

/* Writes what comes before the buffer, and sets where that starts. */
static void write_glb_head(writer *writer, const char *text, uint64_t buffer_size)
{
    const size_t length = strlen(text), padded = round_up(length, 4);
    const glb_chunk chunk = {(uint32_t)buffer_size, GLB_BIN};
    writer->start = sizeof(glb_header) + padded + (buffer_size ? sizeof chunk : 0);
    refuse_size(writer->task, writer->binary->path, writer->start + buffer_size);
    const glb_header header = {
        GLB_MAGIC, 2, (uint32_t)(writer->start + buffer_size), {(uint32_t)padded, GLB_JSON}};
    if (writer->task->comm.rank != 0)
        return;
    output_write(writer->binary, &header, sizeof header, 0);
    output_write(writer->binary, text, length, sizeof header);
    output_write(writer->binary, "   ", padded - length, sizeof header + length);
    if (buffer_size)
        output_write(writer->binary, &chunk, sizeof chunk, writer->start - sizeof chunk);
}

/* The buffer is `binary`'s own file, or lies within `main`. */
static void write_document(writer *writer, output *main, const extras *extras)
{
    task *task = writer->task;
    const bool glb = writer->binary == main;
    uint64_t image_bytes = 0;
    json_t *document = extras_describe(extras, &image_bytes);
    image_bytes = glb ? image_bytes : 0;
    const uint64_t size = round_up(writer->plan.images_offset + image_bytes, 4);
    gltf_describe(task, &writer->plan, extras, main->path, glb ? NULL : path_base_name(writer->binary->path),
                  size, document);
    char *text = json_dumps(document, JSON_SORT_KEYS | (glb ? JSON_COMPACT : JSON_INDENT(1)));
    json_decref(document);
    if (!text)
        fail(&task->error, WHITTLE_NO_MEMORY, "%s: out of memory for the JSON", main->path);
    else if (glb)
        write_glb_head(writer, text, size);
    else if (task->comm.rank == 0)
        output_write(main, text, strlen(text), 0);
    free(text);
    /* The last word may be partly padding, which nothing else would write. */
    if (task->comm.rank == 0 && size)
        output_set_size(writer->binary, writer->start + size);
    if (collective_status(&task->comm) != WHITTLE_OK)
        return;
    map_stitched(writer->mesh, CHUNK_CONSUME, write_chunk, writer);
    warn_of_changes(writer, main->path);
    extras_stream_images(task, extras, image_bytes, write_image_part, writer);
}

static void write_either(output *main, output *binary, const stitched_mesh *mesh, const extras *extras)
{
    task *task = main->task;
    writer writer = {task, .mesh = mesh,
                     .material = layout_find(&mesh->set->layout, ATTRIBUTE_MATERIAL, NULL), .binary = binary};
    refuse_vertices(task, main->path, mesh->vertex_count);
    gltf_plan_arrays(&writer.plan, mesh->set, mesh->vertex_count, mesh->face_count);
    count_groups(&writer, extras);
    if (!task_failed(task))
        write_document(&writer, main, extras);
    free(writer.runs);
}

void glb_write(task *task, output *output, const stitched_mesh *mesh, const extras *extras)
{
    (void)task;
    write_either(output, output, mesh, extras);
}

void gltf_write(task *task, output *main, const stitched_mesh *mesh, const extras *extras)
{
    (void)task;
    char path[PATH_MAX];
    path_of_companion(path, main->path);
    output *binary = output_beside(main, path_base_name(path));
    if (binary)
        write_either(main, binary, mesh, extras);
}
