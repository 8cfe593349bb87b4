/* Splitting points, and so faces, into compact runs of equal length. */
#pragma once
#include "mesh/dispatch.h"
#include "mesh/mesh.h"

typedef struct centroid {
    _Alignas(16) float position[3];
    uint32_t item;
} centroid;

/* Reorders `centroids` so that each run of `run` of them, from the first, lies close together, as do
 * neighbouring runs. `spare` has room for as many. */
SIMD_DECLARE(void, split_centroids, (centroid * centroids, centroid *spare, uint32_t count, uint32_t run));

typedef struct meshlet_limits {
    uint32_t triangles, vertices;
    bool is_draft; /* they get no bits, since they will be cut anew with an atlas's coordinates */
} meshlet_limits;

/* Reorders the faces into meshlets. Gives, in `arena`, where each starts and the last ends; NULL
 * on failure. `originals`, unless NULL, gets the number that each face had. */
uint32_t *split_faces(mesh *mesh, meshlet_limits limits, arena *arena, uint32_t *meshlet_count,
                      local_index *originals);
