/* glTF's typed arrays, in all their layouts, read by range. */
#pragma once
#include "io/gltf/document.h"

typedef struct view_part {
    gltf_view *view; /* NULL for all zeroes */
    uint64_t offset;
} view_part;

typedef struct accessor {
    view_part dense, sparse_indices, sparse_values;
    uint64_t count, sparse_count;
    uint32_t width, stride; /* components, and bytes from one element to the next */
    scalar_type type, sparse_type;
    bool normalized;
} accessor;

/* Opens the accessor that `key` of `object` names, and checks that its views hold all of it. */
bool accessor_open(gltf *gltf, const json_t *object, const char *key, accessor *accessor);

size_t accessor_element_size(const accessor *accessor);

/* Elements `first` to `first + count`, packed. Indices need an accessor of unsigned scalars. */
bool accessor_read_reals(gltf *gltf, const accessor *accessor, uint64_t first, size_t count, float *to);
bool accessor_read_indices(gltf *gltf, const accessor *accessor, uint64_t first, size_t count, uint32_t *to);
