/* Each chunk is one primitive. All are encoded first, since the JSON, which comes before them, has their
 * sizes. */
#include "io/gltf/container.h"
#include "io/gltf/encode.h"
#include "io/gltf/gltf.h"
#include "io/gltf/kept_write.h"
#include "io/paths.h"
#include "store/send_buffer.h"
#include <float.h>
#include <inttypes.h>

/* Rank 0 holds the JSON, which grows with the primitives. */
#define MOST_TRIANGLES (UINT64_C(1) << 33)

typedef struct writer {
    task *task;
    gltf_plan plan;
    gltf_contents contents;
    uint32_t material_count;
    store *blocks;                        /* a bin for each of this rank's primitives, with its bytes */
    store *records;                       /* of all primitives, in one bin on rank 0 */
    size_t heap_bytes;                    /* set aside for the codecs */
    uint64_t changed[MAX_ATTRIBUTES + 1]; /* for each array, the values that a float could not hold */
} writer;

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
    glb_refuse_size(task, path, size);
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
                      array_name(attribute).text,
                      gltf_holds_ids(attribute) ? "rounded, since glTF's ids are floats"
                                                : "written as 0, since glTF forbids NaN and infinity");
    }
}

static void write_flat(output *main, output *binary, distributed_mesh *mesh, const extras *extras)
{
    task *task = main->task;
    writer writer = {task, .material_count = extras_material_count(extras), .blocks = store_create(task),
                     .records = store_create(task)};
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
    uint64_t start = 0;
    if (!task_failed(task) && write_container(main, binary, &writer.contents, extras, &start) == WHITTLE_OK)
        output_write_chunks(binary, writer.blocks, &start);
    store_destroy(writer.blocks);
    store_destroy(writer.records);
}

void glb_write(task *task, output *output, const stitched_mesh *mesh, const extras *extras)
{
    (void)task;
    (extras->scene ? kept_write : write_flat)(output, output, mesh->set, extras);
}

void gltf_write(task *task, output *main, const stitched_mesh *mesh, const extras *extras)
{
    (void)task;
    char path[PATH_MAX];
    path_of_companion(path, main->path);
    output *binary = output_beside(main, path_base_name(path));
    if (binary)
        (extras->scene ? kept_write : write_flat)(main, binary, mesh->set, extras);
}
