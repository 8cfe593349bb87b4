/* The cells of a grid that a chart takes, with its gutter. */
#pragma once
#include "bake/plane.h"
#include "mesh/dispatch.h"

/* Sets bit `row * width + column` for each cell whose middle is within 1, along both axes, of a triangle that
 * has been scaled and then moved. */
SIMD_DECLARE(void, cover_cells,
             (const triangle2 *triangles, uint32_t count, float scale, point2 offset, int width, int height,
              uint64_t *bits));
