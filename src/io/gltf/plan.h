/* Where everything goes in the one buffer of a glTF output, and the JSON that says so.
 *
 * The buffer holds one array for each attribute, then the indices, material by material, then for GLB the
 * images. All primitives share the vertex arrays. */
#pragma once
#include "io/extras.h"
#include "store/distributed_mesh.h"

typedef struct vertex_array {
    const attribute *attribute; /* NULL for the positions */
    uint32_t components, stride;
    uint64_t offset;
} vertex_array;

typedef struct gltf_plan {
    vertex_array arrays[MAX_ATTRIBUTES + 1];
    uint32_t array_count, index_size;
    uint64_t vertex_count, face_count;
    uint64_t indices_offset, images_offset;
    double origin[3]; /* taken off the positions, and put in the node */
    box bounds;
    uint32_t group_count; /* one for each material, and a last one for faces that have none */
    uint64_t *group_faces;
} gltf_plan;

/* Whether it is `_BATCHID` or `_FEATURE_ID_n`, which viewers take only as scalars. */
bool gltf_holds_ids(const attribute *attribute);

/* Leaves the groups unset. */
void gltf_plan_arrays(gltf_plan *plan, const distributed_mesh *mesh, uint64_t vertex_count,
                      uint64_t face_count);

/* Collective. Completes what extras_describe gave to a glTF document. The images are in the
 * buffer unless it has a `buffer_name`. */
whittle_status gltf_describe(task *task, const gltf_plan *plan, const extras *extras, const char *output,
                             const char *buffer_name, uint64_t buffer_size, json_t *document);
