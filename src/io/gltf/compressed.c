#include "io/gltf/compressed.h"
#include "io/gltf/meshopt_khr.h"
#include "store/file_range.h"
#include <errno.h>
#include <meshoptimizer.h>
#include <stdlib.h>
#include <string.h>

/* meshopt spends at least 2 bits on 256 bytes. */
enum { MAX_MESHOPT_RATIO = 1024 };

bool decoded_keep(gltf *gltf, const void *bytes, size_t size, gltf_view *view)
{
    span *decoded = &gltf->decoded;
    const char *folder = gltf->source->task->pool.spill.folder;
    if (decoded->file < 0)
        *decoded = (span){.path = gltf->input->path, .file = spill_create_nameless(folder)};
    if (decoded->file < 0 || !write_range(decoded->file, bytes, size, decoded->size)) {
        fail(gltf->input->error, WHITTLE_IO_FAILED, "%s: cannot decode it into the scratch folder %s: %s",
             gltf->input->path, folder, strerror(errno));
        return false;
    }
    decoded->size += size;
    return span_part(&view->bytes, decoded, decoded->size - size, size);
}

void *decoded_allocate(gltf *gltf, size_t size)
{
    void *bytes = malloc(size + 1);
    if (!bytes)
        fail(gltf->input->error, WHITTLE_NO_MEMORY, "%s: out of memory for a compressed block",
             gltf->input->path);
    return bytes;
}

static void *load(gltf *gltf, const span *stream)
{
    void *bytes = decoded_allocate(gltf, stream->size);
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
    void *from = load(gltf, &stream), *to = from ? decoded_allocate(gltf, view->bytes.size) : NULL;
    const bool decoded = to &&
                         (run_meshopt(view->meshopt, to, count, stride, from, stream.size) ||
                          input_fail(gltf->input, "a meshopt block is damaged, or of a newer kind")) &&
                         decoded_keep(gltf, to, view->bytes.size, view);
    free(from);
    free(to);
    view->meshopt = decoded ? NULL : view->meshopt;
    return decoded;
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
