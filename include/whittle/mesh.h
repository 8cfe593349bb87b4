#ifndef WHITTLE_MESH_H
#define WHITTLE_MESH_H

#include "status.h"
#include <stddef.h>
#include <stdint.h>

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
    uint64_t version, reserved[16];
} whittle_mesh;

WHITTLE_API whittle_mesh whittle_mesh_defaults(void);

/* Frees the arrays and names of a mesh that the library gave, and empties it. Accepts an empty one. */
WHITTLE_API void whittle_mesh_free(whittle_mesh *mesh);

#endif
