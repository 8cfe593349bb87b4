/* Finding open edges without listing any. A vertex takes the XOR of hashes of its neighbours, over its faces.
 * Each edge with two faces cancels, so what is left tells an open one. */
#pragma once
#include "mesh/arena.h"
#include <stdint.h>

typedef struct neighbourhood {
    uint32_t hash, neighbours;
} neighbourhood;

/* With no faces yet, for the vertices that have these indices in their file. NULL on failure. */
neighbourhood *neighbourhoods_of(const uint64_t *indices, uint32_t count, arena *arena);

/* Gives whether every triangle has three different corners. */
bool mix_triangles(const uint16_t *corners, size_t face_count, neighbourhood *around);
void mix_polygons(const uint16_t *corners, const uint32_t *sizes, size_t face_count, neighbourhood *around);
