#ifndef WHITTLE_MESH_H
#define WHITTLE_MESH_H

#include "status.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum whittle_scalar {
    WHITTLE_INT8,
    WHITTLE_UINT8,
    WHITTLE_INT16,
    WHITTLE_UINT16,
    WHITTLE_INT32,
    WHITTLE_UINT32,
    WHITTLE_FLOAT32,
    WHITTLE_FLOAT64,
    WHITTLE_INT64, /* the values of these two must fit their 32-bit types */
    WHITTLE_UINT64
} whittle_scalar;

/* Named data. Reals are a field: interpolated over vertices, and averaged by area over faces. Integers are
 * labels, which are never blended. Start from all zeroes. */
typedef struct whittle_array {
    const char *name;
    const void *values; /* `components` for each vertex, or for each triangle */
    whittle_scalar type;
    uint32_t components; /* 1 for a scalar, 3 for a velocity */
    bool per_face;
    uint64_t reserved[4];
} whittle_array;

/* A mesh in memory, or one MPI rank's block of it. Blocks are joined where their border vertices coincide.
 * A block may be empty, as all zeroes is; those that are not have the same arrays. */
typedef struct whittle_mesh {
    size_t vertex_count, triangle_count;
    const float *positions;          /* x, y, z for each vertex, in one */
    const double *precise_positions; /* of these two */
    const uint32_t *indices;         /* three for each triangle, counter-clockwise, into this block */

    /* For each vertex; each may be NULL. */
    const float *colors;    /* red, green, blue: sRGB, from 0 to 1 */
    const float *normals;   /* x, y, z */
    const float *texcoords; /* u, v */
    const float *fields;    /* `field_count` values to interpolate, such as a temperature */

    uint32_t field_count;           /* equal on all ranks, with or without vertices, */
    const char *const *field_names; /* as are these */
    uint64_t version;

    const whittle_array *arrays; /* in the same order in all blocks that are not empty */
    size_t array_count;
    const uint64_t *long_indices; /* in place of `indices`; a result never has these */
    /* Only in a result, where the input has `wants_source_vertices`: for each vertex, the nearest of the
     * input's vertices that a triangle uses. They are numbered through the blocks, in rank order. */
    const uint64_t *source_vertices;
    bool wants_source_vertices; /* equal on all ranks */
    bool has_alpha;             /* `colors` has a fourth value for each vertex */
    uint64_t reserved[11];
} whittle_mesh;

WHITTLE_API whittle_mesh whittle_mesh_defaults(void);

/* Frees the arrays and names of a mesh that the library gave, and empties it. Accepts an empty one. */
WHITTLE_API void whittle_mesh_free(whittle_mesh *mesh);

#endif
