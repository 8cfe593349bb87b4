/* Rounding a mesh's positions for a compressed output. All of it gets one grid, so its primitives still meet.
 */
#pragma once
#include "store/distributed_mesh.h"

/* How far a point may move, and how far one has. */
typedef struct rounding {
    double tolerance, moved;
    /* Collective, and may be NULL: a further test of the mesh on a grid, which it leaves as it is. */
    bool (*accepts)(const void *context, distributed_mesh *rounded);
    const void *context;
} rounding;

/* Collective, for a mesh that has just been scattered. Rounds to the coarsest grid that keeps the tolerance
 * and does no damage, and gives its step, a power of two. If there is none, gives 0 and leaves the mesh as it
 * is. */
double quantize_positions(distributed_mesh *clusters, rounding *rounding);
