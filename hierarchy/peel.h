/* Cutting faces with many seams into meshlets. There the limit on vertices binds, at a number of faces that
 * varies from place to place, so equal runs leave most meshlets a quarter empty. */
#pragma once
#include "hierarchy/split.h"

/* As split_faces. */
uint32_t *peel_faces(mesh *mesh, meshlet_limits limits, arena *arena, uint32_t *meshlet_count);
