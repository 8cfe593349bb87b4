/* What a glTF output's primitives hold, and how.
 *
 * The buffer holds the primitives one after another, and then for GLB the images. A primitive has a view for
 * each of its arrays and then one for its indices; with Draco it is one view. Views start at multiples of 4.
 */
#pragma once
#include "store/distributed_mesh.h"
#include <whittle/files.h>

typedef enum array_type {
    ARRAY_FLOAT,
    ARRAY_UNORM16,    /* four to a vertex */
    ARRAY_OCTAHEDRAL, /* four signed bytes to a vertex, through meshopt's filter */
    ARRAY_INTEGER     /* of one or two bytes */
} array_type;

typedef struct vertex_array {
    const attribute *attribute; /* NULL for the positions */
    uint32_t components;
    array_type type;
    double step;        /* of the grid that its floats are rounded to; 0 for none */
    scalar_type stored; /* these two are for ARRAY_INTEGER */
    bool normalized;
} vertex_array;

typedef struct gltf_plan {
    vertex_array arrays[MAX_ATTRIBUTES + 1];
    uint32_t array_count;
    whittle_compression compression;
    bool keeps_order; /* of the faces; they are otherwise ordered for the vertex cache */
    bool is_target;   /* of a morph: it has no indices, and its first array moves the positions */
    double origin[3]; /* taken off the positions, and put in the node */
} gltf_plan;

typedef struct primitive_record {
    uint32_t material; /* the count of materials for none */
    uint32_t vertex_count, face_count;
    float lower[3], upper[3];
    uint32_t view_sizes[MAX_ATTRIBUTES + 2]; /* in the file, without padding; 0 past the last */
} primitive_record;

/* Whether it is `_BATCHID` or `_FEATURE_ID_n`, which viewers take only as scalars. */
bool gltf_holds_ids(const attribute *attribute);

/* Whether one accessor holds all the components of its array. Otherwise each has its own. */
bool gltf_holds_vector(const attribute *attribute);

vertex_array gltf_array_for(const attribute *attribute, whittle_compression compression);

/* `step` is that of the grid that the positions lie on, or 0. */
void gltf_plan_arrays(gltf_plan *plan, const distributed_mesh *mesh, whittle_compression compression,
                      double step);

static inline uint32_t integer_size(const vertex_array *array)
{
    return array->stored <= SCALAR_UINT8 ? 1 : 2;
}

/* These two are the sizes once decoded. */
static inline uint32_t array_stride(const vertex_array *array)
{
    if (array->type == ARRAY_INTEGER)
        return (array->components * integer_size(array) + 3) / 4 * 4;
    return array->type == ARRAY_FLOAT ? 4 * array->components : array->type == ARRAY_UNORM16 ? 8 : 4;
}

/* glTF keeps the largest index of a type for restarting strips. */
static inline uint32_t index_size(uint32_t vertex_count)
{
    return vertex_count <= UINT16_MAX ? 2 : 4;
}
