/* What a scan saw of its floor plan, and where that lies. Both follow from the place and the seed alone, so
 * tiles agree along their borders. */
#pragma once
#include "load/generate/floor_plan.h"
#include "mesh/dispatch.h"
#include "mesh/mesh.h"

/* Writes 1 or 0 for each of the tile's points, row by row: 0 above the ragged outline and in large holes. */
SIMD_DECLARE(void, scan_surface_cover,
             (const floor_plan *plan, uint64_t seed, const panel_tile *tile, uint8_t *seen));

/* Takes positions from the lattice to metres. It bends space gently, so what was apart stays apart. */
SIMD_DECLARE(void, scan_surface_place,
             (const floor_plan *plan, uint64_t seed, vertex *vertices, uint32_t count));
