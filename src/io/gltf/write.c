/* Each chunk is one primitive. All are encoded first, since the JSON, which comes before them, has their
 * sizes. */
#include "io/gltf/describe.h"
#include "io/gltf/encode.h"
#include "io/gltf/gltf.h"
#include "io/gltf/spec.h"
#include "io/paths.h"
#include "mesh/pages.h"
#include "store/send_buffer.h"
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Rank 0 holds the JSON, which grows with the primitives. */
#define MOST_TRIANGLES (UINT64_C(1) << 33)

typedef struct writer {
    task *task;
    gltf_plan plan;
    gltf_contents contents;
    uint32_t material_count;
    output *binary;
    uint64_t start;                       /* of the buffer in `binary` */
    store *blocks;                        /* a bin for each of this rank's primitives, with its bytes */
    store *records;                       /* of all primitives, in one bin on rank 0 */
    size_t heap_bytes;                    /* set aside for the codecs */
    uint64_t changed[MAX_ATTRIBUTES + 1]; /* for each array, the values that a float could not hold */
} writer;

static void refuse_size(task *task, const char *path, uint64_t size)
{
    if (size > UINT32_MAX)
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: the result needs %.1f GiB or more, and GLB holds under 4; write .gltf, .ply or .h5", path,
             (double)size / 0x1p30);
}

void gltf_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles)
{
    if (triangles > MOST_TRIANGLES)
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: the result has %" PRIu64 " triangles, and the limit for glTF is 2^33; write .h5", path,
             triangles);
    for (int axis = 0; axis < 3 && mesh->triangles; axis++)
        if (!(fmax(mesh->bounds.upper[axis], -mesh->bounds.lower[axis]) <= FLT_MAX))
            fail(&task->error, WHITTLE_BAD_INPUT,
                 "%s: the mesh is too large for glTF's floats; write .ply or .h5", path);
}

/* Before compression, since a reader must hold that. A surface has at least half as many vertices as
 * triangles. */
void glb_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles)
{
    gltf_plan plan;
    gltf_check_fit(task, path, mesh, triangles);
    gltf_plan_arrays(&plan, mesh, WHITTLE_COMPRESSION_NONE, 0);
    uint64_t size = triangles * sizeof(uint16_t[3]);
    for (uint32_t i = 0; i < plan.array_count; i++)
        size += triangles / 2 * array_stride(&plan.arrays[i]);
    refuse_size(task, path, size);
}

static void encode_chunk(work_unit *unit, void *context)
{
    writer *writer = context;
    const mesh *chunk = &unit->mesh;
    const uint32_t label = face_material(chunk, layout_find(chunk->layout, ATTRIBUTE_MATERIAL, NULL), 0);
    primitive_record primitive = {.material =
                                      label < writer->material_count ? label : writer->material_count};
    const size_t heap_bytes = encoder_heap_bytes(&writer->plan, chunk);
    if (heap_bytes > writer->heap_bytes)
        pool_set_aside(&unit->task->pool, &writer->heap_bytes, heap_bytes);
    const record block = encode_primitive(&writer->plan, chunk, &primitive, writer->changed, unit->scratch);
    if (task_failed(unit->task))
        return;
    store_put_copy(writer->blocks, unit->task->comm.rank, unit->order, 0, block.bytes, block.size);
    store_put_copy(writer->records, 0, 0, unit->order, &primitive, sizeof primitive);
    unit->totals.sums[0] = block.size;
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
    output_write(writer->binary, bytes, size, writer->start + writer->contents.images_offset + offset);
}

/* Writes what comes before the buffer, and sets where that starts. */
static void write_glb_head(writer *writer, const char *text)
{
    const uint64_t buffer_size = writer->contents.buffer_size;
    const size_t length = strlen(text), padded = round_up(length, 4);
    const glb_chunk chunk = {(uint32_t)buffer_size, GLB_BIN};
    writer->start = sizeof(glb_header) + padded + (buffer_size ? sizeof chunk : 0);
    refuse_size(writer->task, writer->binary->path, writer->start + buffer_size);
    const glb_header header = {
        GLB_MAGIC, 2, (uint32_t)(writer->start + buffer_size), {(uint32_t)padded, GLB_JSON}};
    output_write(writer->binary, &header, sizeof header, 0);
    output_write(writer->binary, text, length, sizeof header);
    output_write(writer->binary, "   ", padded - length, sizeof header + length);
    if (buffer_size)
        output_write(writer->binary, &chunk, sizeof chunk, writer->start - sizeof chunk);
}

/* On rank 0. The buffer is `binary`'s own file, or lies within `main`. */
static void write_json(writer *writer, output *main, const json_t *document)
{
    const bool glb = writer->binary == main;
    char *text = json_dumps(document, JSON_SORT_KEYS | (glb ? JSON_COMPACT : JSON_INDENT(1)));
    if (!text)
        fail(&writer->task->error, WHITTLE_NO_MEMORY, "%s: out of memory for the JSON", main->path);
    else if (glb)
        write_glb_head(writer, text);
    else
        output_write(main, text, strlen(text), 0);
    free(text);
    /* The last word may be partly padding, which nothing else would write. */
    if (writer->contents.buffer_size)
        output_set_size(writer->binary, writer->start + writer->contents.buffer_size);
}

static void write_document(writer *writer, output *main, const extras *extras)
{
    task *task = writer->task;
    gltf_contents *contents = &writer->contents;
    uint64_t image_bytes = 0;
    json_t *document = extras_describe(extras, &image_bytes);
    contents->buffer_name = writer->binary == main ? NULL : path_base_name(writer->binary->path);
    image_bytes = contents->buffer_name ? 0 : image_bytes;
    contents->buffer_size = round_up(contents->images_offset + image_bytes, 4);
    if (gltf_describe(main, contents, extras, document) == WHITTLE_OK && task->comm.rank == 0)
        write_json(writer, main, document);
    json_decref(document);
    comm_broadcast(&task->comm, 0, &writer->start, sizeof writer->start);
    if (!task_failed(task) &&
        output_write_chunks(writer->binary, writer->blocks, &(uint64_t){writer->start}) == WHITTLE_OK)
        extras_stream_images(task, extras, image_bytes, write_image_part, writer);
}

static void write_either(output *main, output *binary, distributed_mesh *mesh, const extras *extras)
{
    task *task = main->task;
    writer writer = {task, .material_count = extras_material_count(extras), .binary = binary,
                     .blocks = store_create(task), .records = store_create(task)};
    gltf_plan_arrays(&writer.plan, mesh, main->options->compression, main->grid_step);
    writer.plan.keeps_order = main->keeps_order;
    cluster_map map = {encode_chunk, &writer, CHUNK_CONSUME, .shows_progress = true};
    arena_trim(&task->scratch);
    map_clusters(mesh, &map);
    pool_set_aside(&task->pool, &writer.heap_bytes, 0);
    warn_of_changes(&writer, main->path);
    writer.contents = (gltf_contents){&writer.plan, .images_offset = map.totals.sums[0]};
    store_exchange(task, writer.records);
    writer.contents.primitives = store_read_items(writer.records, 0, sizeof(primitive_record), STORE_CONSUME,
                                                  &task->scratch, &writer.contents.primitive_count);
    if (!task_failed(task))
        write_document(&writer, main, extras);
    store_destroy(writer.blocks);
    store_destroy(writer.records);
}

void glb_write(task *task, output *output, const stitched_mesh *mesh, const extras *extras)
{
    (void)task;
    write_either(output, output, mesh->set, extras);
}

void gltf_write(task *task, output *main, const stitched_mesh *mesh, const extras *extras)
{
    (void)task;
    char path[PATH_MAX];
    path_of_companion(path, main->path);
    output *binary = output_beside(main, path_base_name(path));
    if (binary)
        write_either(main, binary, mesh->set, extras);
}
