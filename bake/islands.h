/* The texture islands of one cluster: the pieces that its seams part. */
#pragma once
#include "mesh/adjacency.h"

typedef struct island_finder {
    const mesh *mesh;
    const attribute *texcoord;
    edge_rings rings;
    bool *is_seam; /* for each side: the coordinates or the material change across it */
    bool *is_seen; /* for each face */
    uint32_t *faces;
} island_finder;

/* The mesh has texture coordinates, of which the first set counts. False when `arena` has failed. */
bool islands_open(island_finder *finder, const mesh *mesh, arena *arena);

/* Call it for each face in turn. Gives 0 unless the face is the first of an island that has a seam; then 2,
 * or 1 if the island may go on in another cluster. */
uint64_t count_half_islands(island_finder *finder, uint32_t face);

/* For each vertex, about how far it is from its island's edge in the texture, and at most 1. Beyond that edge
 * an atlas has gaps and unrelated islands. NULL when `arena` has failed. */
float *measure_clearances(island_finder *finder, arena *arena);
