#include "io/tileset/content.h"
#include "io/gltf/describe.h"
#include "io/gltf/encode.h"
#include "io/gltf/spec.h"
#include "mesh/grow.h"
#include "mesh/packed.h"
#include "mesh/pages.h"
#include "mesh/sort.h"
#include <stdlib.h>
#include <string.h>

/* meshopt's filter has 24 signed bits for a coordinate, and exponents from -100 on. */
enum { STORED_BITS = 23, LEAST_EXPONENT = -100 };

typedef struct tile_encoder {
    task *task;
    const mesh *mesh;
    gltf_plan plan;
    extras extras;
    primitive_record *primitives;
    size_t primitive_count, primitive_capacity;
    char *buffer;
    size_t size, capacity;
    uint32_t *numbers, base; /* see number_by_first_use */
    uint64_t changed[MAX_ATTRIBUTES + 1];
} tile_encoder;

double finest_step(const box *bounds)
{
    return ldexp(1, (int)fmax(ilogb(box_extent(bounds)) + 1.0 - STORED_BITS, LEAST_EXPONENT));
}

/* Tiles keep the common origin where they can, since equal numbers are then drawn at exactly one place. */
static void plan_positions(gltf_plan *plan, const box *bounds, double step, encoded_tile *encoded)
{
    const double own = step > 0 ? fmax(step, finest_step(bounds)) : 0;
    double reach = 0;
    for (int axis = 0; axis < 3; axis++)
        reach = fmax(reach, fmax(bounds->upper[axis], -bounds->lower[axis]));
    const bool is_far = own > 0 && reach + own >= ldexp(own, STORED_BITS);
    for (int axis = 0; is_far && axis < 3; axis++)
        plan->origin[axis] = round((bounds->lower[axis] / 2 + bounds->upper[axis] / 2) / own) * own;
    plan->arrays[0].step = own;
    encoded->rounded_by = own > step ? 2 * own : 0;
}

static bool extract_faces(tile_encoder *encoder, const keyed *faces, uint32_t count, mesh *part)
{
    arena *scratch = &encoder->task->scratch;
    local_index *picked = ARENA_NEW(scratch, local_index, 3 * (size_t)count + 1),
                *corners = ARENA_NEW(scratch, local_index, 3 * (size_t)count);
    submesh taken = {encoder->mesh, picked, corners, .face_count = count};
    for (size_t i = 0; !arena_failed(scratch) && i < 3 * (size_t)count; i++)
        corners[i] = number_by_first_use(encoder->mesh->corners[3 * faces[i / 3].value + i % 3],
                                         encoder->numbers, encoder->base, picked, &taken.vertex_count);
    encoder->base += taken.vertex_count;
    void *bytes = arena_take(scratch, packed_size(&taken), 1);
    if (arena_failed(scratch))
        return false;
    mesh_pack(&taken, bytes);
    return mesh_unpack(part, encoder->mesh->layout, bytes, scratch);
}

static void add_primitive(tile_encoder *encoder, const keyed *faces, uint32_t count)
{
    arena *scratch = &encoder->task->scratch;
    const arena_mark mark = arena_save(scratch);
    primitive_record primitive = {.material = (uint32_t)faces->key};
    mesh part = *encoder->mesh;
    const record block = count == part.face_count || extract_faces(encoder, faces, count, &part)
                             ? encode_primitive(&encoder->plan, &part, &primitive, encoder->changed, scratch)
                             : (record){0};
    if (!arena_failed(scratch) &&
        GROW(encoder->primitives, encoder->primitive_capacity, encoder->primitive_count + 1,
             scratch->error) &&
        GROW(encoder->buffer, encoder->capacity, encoder->size + block.size, scratch->error)) {
        encoder->primitives[encoder->primitive_count++] = primitive;
        memcpy(encoder->buffer + encoder->size, block.bytes, block.size);
        encoder->size += block.size;
    }
    arena_restore(scratch, mark);
}

/* The faces in the order of their materials in the tile. Those that have none are last. NULL on failure. */
static keyed *sort_faces(tile_encoder *encoder, const tile_content *content)
{
    const uint32_t count = encoder->mesh->face_count;
    const attribute *labels = layout_find(encoder->mesh->layout, ATTRIBUTE_MATERIAL, NULL);
    keyed *faces = ARENA_NEW(&encoder->task->scratch, keyed, 2 * (size_t)count);
    if (!faces)
        return NULL;
    for (uint32_t face = 0; face < count; face++)
        faces[face] = (keyed){face_material(encoder->mesh, labels, face), face};
    sort_keyed(faces, faces + count, count);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        const uint64_t label = faces[first].key;
        json_t *material = content->material_of(content->context, (uint32_t)label, &encoder->extras);
        const uint32_t number = material ? extras_add_material(&encoder->extras, material) : NO_MATERIAL;
        while (end < count && faces[end].key == label)
            faces[end++].key = number;
    }
    sort_keyed(faces, faces + count, count);
    for (uint32_t i = count; i-- && faces[i].key == NO_MATERIAL;)
        faces[i].key = extras_material_count(&encoder->extras);
    return faces;
}

/* The caller has warned of the materials once, for all tiles. */
static char *describe_tile(const tile_encoder *encoder, const gltf_contents *contents,
                           const whittle_files *files)
{
    task *task = encoder->task;
    output described = {task, .options = files};
    uint64_t unused = 0;
    json_t *document = extras_describe(&encoder->extras, &unused);
    whittle_warning_callback *warning = task->job.warning;
    task->job.warning = NULL;
    gltf_describe(&described, contents, &encoder->extras, document);
    task->job.warning = warning;
    char *text = json_dumps(document, JSON_SORT_KEYS | JSON_COMPACT);
    json_decref(document);
    return text;
}

static record assemble_glb(const tile_encoder *encoder, record images, const whittle_files *files)
{
    const size_t buffer_size = round_up(encoder->size + images.size, 4);
    char *text = describe_tile(encoder,
                               &(gltf_contents){&encoder->plan, encoder->primitives, encoder->primitive_count,
                                                .images_offset = encoder->size, .buffer_size = buffer_size},
                               files);
    const size_t length = text ? strlen(text) : 0, padded = round_up(length, 4),
                 size = sizeof(glb_header) + padded + sizeof(glb_chunk) + buffer_size;
    if (!text)
        fail(&encoder->task->error, WHITTLE_NO_MEMORY, "%s: out of memory for the JSON", files->output);
    if (size > INT32_MAX)
        fail(&encoder->task->error, WHITTLE_BAD_INPUT, "%s: a tile would be larger than the limit of 2 GiB",
             files->output);
    char *bytes = task_failed(encoder->task) ? NULL : arena_take_zeroed(&encoder->task->scratch, size, 1);
    if (bytes && text) {
        char *at = mempcpy(bytes, &(glb_header){GLB_MAGIC, 2, (uint32_t)size, {(uint32_t)padded, GLB_JSON}},
                           sizeof(glb_header));
        at = mempcpy(mempcpy(at, text, length), "   ", padded - length);
        at = mempcpy(at, &(glb_chunk){(uint32_t)buffer_size, GLB_BIN}, sizeof(glb_chunk));
        at = mempcpy(at, encoder->buffer, encoder->size);
        if (images.size)
            memcpy(at, images.bytes, images.size);
    }
    free(text);
    return (record){0, size, bytes};
}

static void sum_up(const tile_encoder *encoder, encoded_tile *encoded)
{
    const double *origin = encoder->plan.origin;
    for (size_t i = 0; i < 2 * encoder->primitive_count; i++) {
        const float *corner = i % 2 ? encoder->primitives[i / 2].upper : encoder->primitives[i / 2].lower;
        box_include(&encoded->bounds,
                    (double[3]){origin[0] + corner[0], origin[1] + corner[1], origin[2] + corner[2]});
    }
    for (uint32_t i = 0; i < encoder->plan.array_count; i++)
        encoded->lost_values += encoder->changed[i];
}

bool encode_tile(task *task, const tile_content *content, const whittle_files *files, encoded_tile *encoded)
{
    const mesh *mesh = content->mesh;
    const box bounds = mesh_bounds(mesh);
    tile_encoder encoder = {task, mesh, .numbers = ARENA_ZEROED(&task->scratch, uint32_t, mesh->vertex_count),
                            .base = 1};
    *encoded = (encoded_tile){.bounds = box_empty()};
    gltf_plan_arrays(&encoder.plan, &(distributed_mesh){.layout = *mesh->layout}, WHITTLE_COMPRESSION_MESHOPT,
                     0);
    plan_positions(&encoder.plan, &bounds, content->step, encoded);
    size_t heap_bytes = 0; /* of meshoptimizer, and as much again for the buffer */
    pool_set_aside(&task->pool, &heap_bytes, 2 * encoder_heap_bytes(&encoder.plan, mesh));
    const keyed *faces = sort_faces(&encoder, content);
    for (uint32_t first = 0, end = 0; first < mesh->face_count && !task_failed(task); first = end) {
        while (end < mesh->face_count && faces[end].key == faces[first].key)
            end++;
        add_primitive(&encoder, faces + first, end - first);
    }
    if (!task_failed(task)) {
        encoded->glb = assemble_glb(&encoder, content->images, files);
        sum_up(&encoder, encoded);
    }
    free(encoder.primitives);
    free(encoder.buffer);
    pool_set_aside(&task->pool, &heap_bytes, 0);
    extras_close(&encoder.extras);
    return !task_failed(task);
}
