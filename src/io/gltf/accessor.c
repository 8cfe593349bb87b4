#include "io/gltf/accessor.h"
#include "io/gltf/compressed.h"
#include <string.h>

enum { MAX_STRIDE = 252 };

static const uint32_t component_sizes[] = {1, 1, 2, 2, 4, 4, 4};

size_t accessor_element_size(const accessor *accessor)
{
    return (size_t)accessor->width * component_sizes[accessor->type];
}

static bool open_type(const json_t *object, scalar_type *type)
{
    const uint64_t code = json_whole(object, "componentType", 0);
    *type = code >= GL_BYTE && code <= GL_FLOAT ? (scalar_type)(code - GL_BYTE) : SCALAR_INT32;
    return *type != SCALAR_INT32;
}

static bool is_unsigned(scalar_type type)
{
    return type == SCALAR_UINT8 || type == SCALAR_UINT16 || type == SCALAR_UINT32;
}

static uint32_t width_of(const char *type)
{
    static const char *const names[] = {"SCALAR", "VEC2", "VEC3", "VEC4"};
    for (uint32_t i = 0; i < 4; i++)
        if (!strcmp(type, names[i]))
            return i + 1;
    return strcmp(type, "MAT4") ? 0 : 16;
}

static bool open_part(gltf *gltf, const json_t *object, view_part *part)
{
    *part = (view_part){gltf_view_at(gltf, object, "bufferView"), json_whole(object, "byteOffset", 0)};
    return part->view != NULL;
}

static bool holds(const view_part *part, uint64_t count, uint64_t stride, uint64_t size)
{
    return !count || part->offset + (count - 1) * stride + size <= part->view->bytes.size;
}

static bool open_sparse(gltf *gltf, const json_t *sparse, accessor *accessor)
{
    const json_t *indices = json_object_get(sparse, "indices");
    const size_t size = accessor_element_size(accessor);
    accessor->sparse_count = json_whole(sparse, "count", NOT_WHOLE);
    return accessor->sparse_count <= accessor->count && open_type(indices, &accessor->sparse_type) &&
           is_unsigned(accessor->sparse_type) && open_part(gltf, indices, &accessor->sparse_indices) &&
           open_part(gltf, json_object_get(sparse, "values"), &accessor->sparse_values) &&
           holds(&accessor->sparse_indices, accessor->sparse_count, component_sizes[accessor->sparse_type],
                 component_sizes[accessor->sparse_type]) &&
           holds(&accessor->sparse_values, accessor->sparse_count, size, size);
}

bool accessor_open(gltf *gltf, const json_t *object, const char *key, accessor *accessor)
{
    const json_t *described = json_item(gltf->root, "accessors", json_whole(object, key, NOT_WHOLE));
    *accessor = (struct accessor){.count = json_whole(described, "count", NOT_WHOLE),
                                  .width = width_of(json_text(described, "type")),
                                  .normalized = json_is_true(json_object_get(described, "normalized"))};
    if (!described)
        return input_fail(gltf->input, "the accessor for %s does not exist", key);
    if (!open_type(described, &accessor->type) || !accessor->width || accessor->count > UINT32_MAX * 4ULL)
        return input_fail(gltf->input, "the accessor for %s has a bad type or count", key);
    const size_t size = accessor_element_size(accessor);
    accessor->stride = (uint32_t)size;
    if (json_object_get(described, "bufferView")) {
        if (!open_part(gltf, described, &accessor->dense))
            return false;
        const uint64_t stride = accessor->dense.view->stride ? accessor->dense.view->stride : size;
        if (stride < size || stride > MAX_STRIDE)
            return input_fail(gltf->input, "the buffer view for %s has a bad byteStride", key);
        if (!holds(&accessor->dense, accessor->count, stride, size))
            return input_fail(gltf->input, "the accessor for %s promises more than its buffer view holds",
                              key);
        accessor->stride = (uint32_t)stride;
    }
    const json_t *sparse = json_object_get(described, "sparse");
    return !sparse || open_sparse(gltf, sparse, accessor) ||
           input_fail(gltf->input, "the sparse accessor for %s is bad, or promises more than it holds", key);
}

static bool read_part(gltf *gltf, const view_part *part, uint64_t offset, size_t size, void *to)
{
    return (!part->view->meshopt || meshopt_decode_view(gltf, part->view)) &&
           span_read(&part->view->bytes, part->offset + offset, size, to, gltf->input->error);
}

/* `to` has room for the widened numbers, and holds the narrow ones at its start. */
static void widen(uint32_t *to, scalar_type type, size_t count, arena *scratch)
{
    if (type == SCALAR_UINT32)
        return;
    const arena_mark mark = arena_save(scratch);
    void *narrow = arena_copy(scratch, to, count, component_sizes[type]);
    if (!narrow)
        return;
    const uint8_t *restrict bytes = narrow;
    const uint16_t *restrict shorts = narrow;
    for (size_t i = 0; type == SCALAR_UINT8 && i < count; i++)
        to[i] = bytes[i];
    for (size_t i = 0; type == SCALAR_UINT16 && i < count; i++)
        to[i] = shorts[i];
    arena_restore(scratch, mark);
}

/* How many of the sparse elements come before element `index`. */
static uint64_t sparse_before(gltf *gltf, const accessor *accessor, uint64_t index)
{
    const size_t size = component_sizes[accessor->sparse_type];
    uint64_t low = 0, high = accessor->sparse_count;
    while (low < high) {
        const uint64_t middle = (low + high) / 2;
        uint32_t found = 0;
        read_part(gltf, &accessor->sparse_indices, middle * size, size, &found);
        if (found < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool apply_sparse(gltf *gltf, const accessor *accessor, uint64_t first, size_t count, char *to)
{
    const size_t size = accessor_element_size(accessor), index_size = component_sizes[accessor->sparse_type];
    const uint64_t begin = sparse_before(gltf, accessor, first);
    const size_t found = sparse_before(gltf, accessor, first + count) - begin;
    bool rising = found <= count;
    uint32_t *indices = ARENA_NEW(gltf->arena, uint32_t, count);
    char *values = arena_take(gltf->arena, count, size);
    if (arena_failed(gltf->arena) ||
        (rising &&
         !(read_part(gltf, &accessor->sparse_indices, begin * index_size, found * index_size, indices) &&
           read_part(gltf, &accessor->sparse_values, begin * size, found * size, values))))
        return false;
    widen(indices, accessor->sparse_type, rising ? found : 0, gltf->arena);
    for (size_t i = 0; rising && i < found; i++) {
        rising = indices[i] - first < count && (!i || indices[i] > indices[i - 1]);
        if (rising)
            memcpy(to + (indices[i] - first) * size, values + i * size, size);
    }
    return rising || input_fail(gltf->input, "the indices of a sparse accessor do not rise");
}

static inline void gather(char *to, const char *from, size_t count, size_t size, size_t stride)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + i * stride, size);
}

static bool read_strided(gltf *gltf, const accessor *accessor, uint64_t first, size_t count, char *to)
{
    const size_t size = accessor_element_size(accessor), stride = accessor->stride;
    char *rows = arena_take(gltf->arena, count, stride);
    if (!rows || !read_part(gltf, &accessor->dense, first * stride, (count - 1) * stride + size, rows))
        return false;
    /* A constant size turns the copy into moves. */
    switch (size) {
    case 4:
        gather(to, rows, count, 4, stride);
        break;
    case 6:
        gather(to, rows, count, 6, stride);
        break;
    case 8:
        gather(to, rows, count, 8, stride);
        break;
    case 12:
        gather(to, rows, count, 12, stride);
        break;
    default:
        gather(to, rows, count, size, stride);
    }
    return true;
}

static bool read_packed(gltf *gltf, const accessor *accessor, uint64_t first, size_t count, void *to)
{
    const arena_mark mark = arena_save(gltf->arena);
    const size_t size = accessor_element_size(accessor);
    bool read = true;
    if (!accessor->dense.view || !count)
        memset(to, 0, count * size);
    else if (accessor->stride == size)
        read = read_part(gltf, &accessor->dense, first * size, count * size, to);
    else
        read = read_strided(gltf, accessor, first, count, to);
    read = read && (!accessor->sparse_count || apply_sparse(gltf, accessor, first, count, to));
    arena_restore(gltf->arena, mark);
    return read;
}

#define CONVERT(type, largest)                                                                               \
    for (size_t i = 0; i < count; i++) {                                                                     \
        const float value = (float)((const type *)from)[i] / (normalized ? (float)(largest) : 1);            \
        to[i] = value < least ? least : value;                                                               \
    }

static void convert(float *restrict to, const void *restrict from, scalar_type type, bool normalized,
                    size_t count)
{
    const float least = normalized ? -1 : -INFINITY;
    switch (type) {
    case SCALAR_INT8:
        CONVERT(int8_t, INT8_MAX) break;
    case SCALAR_UINT8:
        CONVERT(uint8_t, UINT8_MAX) break;
    case SCALAR_INT16:
        CONVERT(int16_t, INT16_MAX) break;
    case SCALAR_UINT16:
        CONVERT(uint16_t, UINT16_MAX) break;
    default:
        CONVERT(uint32_t, UINT32_MAX)
    }
}

bool accessor_read_reals(gltf *gltf, const accessor *accessor, uint64_t first, size_t count, float *to)
{
    if (accessor->type == SCALAR_FLOAT32)
        return read_packed(gltf, accessor, first, count, to);
    const arena_mark mark = arena_save(gltf->arena);
    void *packed = arena_take(gltf->arena, count, accessor_element_size(accessor));
    const bool read = packed && read_packed(gltf, accessor, first, count, packed);
    if (read)
        convert(to, packed, accessor->type, accessor->normalized, count * accessor->width);
    arena_restore(gltf->arena, mark);
    return read;
}

bool accessor_read_indices(gltf *gltf, const accessor *accessor, uint64_t first, size_t count, uint32_t *to)
{
    if (accessor->width != 1 || !is_unsigned(accessor->type))
        return input_fail(gltf->input, "the accessor for indices does not hold unsigned integers");
    if (read_packed(gltf, accessor, first, count, to))
        widen(to, accessor->type, count, gltf->arena);
    return !arena_failed(gltf->arena);
}
