#include "io/gltf/compressed.h"
#include "io/gltf/meshopt_khr.h"
#include "store/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <meshoptimizer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* meshopt spends at least 2 bits on 256 bytes. Draco has no such floor, but a flat grid stays far below. */
enum { MAX_MESHOPT_RATIO = 1024, MAX_DRACO_TRIANGLES_A_BYTE = 16384 };

/* Appends to the scratch file, and makes `view` those bytes. */
static bool keep_decoded(gltf *gltf, const void *bytes, size_t size, gltf_view *view)
{
    span *decoded = &gltf->decoded;
    const char *folder = gltf->source->task->pool.spill.folder;
    if (decoded->file < 0) {
        char path[PATH_MAX];
        *decoded = (span){.path = gltf->input->path, .file = spill_create(folder, path)};
        if (decoded->file >= 0)
            unlink(path);
    }
    if (decoded->file < 0 || !write_range(decoded->file, bytes, size, decoded->size)) {
        fail(gltf->input->error, WHITTLE_IO_FAILED, "%s: cannot decode it into the scratch folder %s: %s",
             gltf->input->path, folder, strerror(errno));
        return false;
    }
    decoded->size += size;
    return span_part(&view->bytes, decoded, decoded->size - size, size);
}

/* Blocks may be far larger than the arena should grow. NULL on failure. */
static void *allocate(gltf *gltf, size_t size)
{
    void *bytes = malloc(size + 1);
    if (!bytes)
        fail(gltf->input->error, WHITTLE_NO_MEMORY, "%s: out of memory for a compressed block",
             gltf->input->path);
    return bytes;
}

static void *load(gltf *gltf, const span *stream)
{
    void *bytes = allocate(gltf, stream->size);
    if (bytes && span_read(stream, 0, stream->size, bytes, gltf->input->error))
        return bytes;
    free(bytes);
    return NULL;
}

/* The library asserts on sizes instead of checking them. */
static bool run_meshopt(const json_t *block, void *to, size_t count, size_t stride, const void *from,
                        size_t size)
{
    const char *mode = json_text(block, "mode"), *filter = json_text(block, "filter");
    const bool index_stride = stride == 2 || stride == 4;
    if (!strcmp(mode, "TRIANGLES"))
        return index_stride && count % 3 == 0 &&
               meshopt_decodeIndexBuffer(to, count, stride, from, size) == 0;
    if (!strcmp(mode, "INDICES"))
        return index_stride && meshopt_decodeIndexSequence(to, count, stride, from, size) == 0;
    if (strcmp(mode, "ATTRIBUTES") != 0 || stride % 4 || !size)
        return false;
    if (*(const uint8_t *)from == MESHOPT_ATTRIBUTES_V1
            ? !meshopt_decode_attributes_v1(to, count, stride, from, size)
            : meshopt_decodeVertexBuffer(to, count, stride, from, size) != 0)
        return false;
    if (!strcmp(filter, "OCTAHEDRAL") && stride <= 8)
        meshopt_decodeFilterOct(to, count, stride);
    else if (!strcmp(filter, "QUATERNION") && stride == 8)
        meshopt_decodeFilterQuat(to, count, stride);
    else if (!strcmp(filter, "EXPONENTIAL"))
        meshopt_decodeFilterExp(to, count, stride);
    else if (!strcmp(filter, "COLOR") && stride <= 8)
        meshopt_decode_colors(to, count, stride);
    else
        return !filter[0] || !strcmp(filter, "NONE");
    return true;
}

bool meshopt_decode_view(gltf *gltf, gltf_view *view)
{
    const uint64_t count = json_whole(view->meshopt, "count", 0),
                   stride = json_whole(view->meshopt, "byteStride", 0);
    span stream;
    if (!gltf_buffer_range(gltf, view->meshopt, &stream))
        return false;
    if (!stride || stride > 256 || count * stride != view->bytes.size ||
        view->bytes.size > MAX_MESHOPT_RATIO * stream.size)
        return input_fail(gltf->input, "a meshopt block promises more than it holds");
    if (view->bytes.size > MAX_DECODED_BLOCK)
        return input_fail(gltf->input, "a meshopt block decodes to more than the limit of 4 GiB");
    void *from = load(gltf, &stream), *to = from ? allocate(gltf, view->bytes.size) : NULL;
    const bool decoded = to &&
                         (run_meshopt(view->meshopt, to, count, stride, from, stream.size) ||
                          input_fail(gltf->input, "a meshopt block is damaged, or of a newer kind")) &&
                         keep_decoded(gltf, to, view->bytes.size, view);
    free(from);
    free(to);
    view->meshopt = decoded ? NULL : view->meshopt;
    return decoded;
}

static uint64_t draco_id(const primitive *primitive, const vertex_stream *stream)
{
    return json_whole(json_object_get(primitive->draco, "attributes"), stream->semantic, NOT_WHOLE);
}

static void redirect(accessor *accessor, gltf_view *view)
{
    accessor->dense = (view_part){view, 0};
    accessor->stride = (uint32_t)accessor_element_size(accessor);
}

/* Has the loader start again, with the streams' own counts. Always false. */
static bool distrust_accessors(gltf *gltf)
{
    gltf->source->guessed_wrong = gltf->source->may_guess;
    return input_fail(gltf->input, "a Draco stream does not match its primitive's accessors");
}

bool draco_check(gltf *gltf, primitive *primitive)
{
    const gltf_view *stream = gltf_view_at(gltf, primitive->draco, "bufferView");
    gltf_view *views = ARENA_ZEROED(gltf->arena, gltf_view, primitive->stream_count + 1);
    if (!stream || !views)
        return false;
    const uint64_t vertices = primitive->streams[0].accessor.count;
    if (draco_id(primitive, primitive->streams) == NOT_WHOLE)
        return input_fail(gltf->input, "a Draco stream has no positions");
    if (primitive->face_count + vertices > MAX_DRACO_TRIANGLES_A_BYTE * stream->bytes.size)
        return input_fail(gltf->input, "a Draco primitive promises more than its stream holds");
    if (primitive->face_count * sizeof(uint32_t[3]) + vertices * sizeof(float[3]) > MAX_DECODED_BLOCK)
        return input_fail(gltf->input, "a Draco primitive decodes to more than the limit of 4 GiB");
    primitive->indices.type = SCALAR_UINT32;
    primitive->indices.width = 1;
    redirect(&primitive->indices, views++);
    for (uint32_t i = 0; i < primitive->stream_count; i++)
        if (draco_id(primitive, &primitive->streams[i]) != NOT_WHOLE)
            redirect(&primitive->streams[i].accessor, views++);
    return true;
}

static bool keep_draco_array(gltf *gltf, const draco_mesh *decoded, const accessor *accessor, uint64_t id)
{
    const size_t size = accessor->count * accessor->stride;
    void *values = allocate(gltf, size);
    if (values && id == NOT_WHOLE)
        draco_copy_corners(decoded, values);
    const bool kept =
        values &&
        (id == NOT_WHOLE || draco_copy_values(decoded, id, accessor->type, accessor->width, values) ||
         input_fail(gltf->input, "a Draco stream does not match its primitive's accessors")) &&
        keep_decoded(gltf, values, size, accessor->dense.view);
    free(values);
    return kept;
}

draco_mesh *draco_load(gltf *gltf, const json_t *extension)
{
    const gltf_view *stream = gltf_view_at(gltf, extension, "bufferView");
    void *bytes = stream && !stream->meshopt ? load(gltf, &stream->bytes) : NULL;
    draco_mesh *decoded = bytes ? draco_open(bytes, stream->bytes.size) : NULL;
    free(bytes);
    if (!decoded)
        input_fail(gltf->input, "a Draco stream is damaged, and cannot be decoded");
    return decoded;
}

bool draco_decode(gltf *gltf, primitive *primitive)
{
    draco_mesh *decoded = draco_load(gltf, primitive->draco);
    if (!decoded)
        return false;
    bool kept = (draco_vertex_count(decoded) == primitive->streams[0].accessor.count &&
                 draco_corner_count(decoded) == primitive->indices.count) ||
                distrust_accessors(gltf);
    kept = kept && keep_draco_array(gltf, decoded, &primitive->indices, NOT_WHOLE);
    for (uint32_t i = 0; kept && i < primitive->stream_count; i++) {
        const uint64_t id = draco_id(primitive, &primitive->streams[i]);
        kept = id == NOT_WHOLE || keep_draco_array(gltf, decoded, &primitive->streams[i].accessor, id);
    }
    draco_close(decoded);
    primitive->draco = NULL;
    return kept;
}
