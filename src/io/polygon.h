/* Triangles from a polygon, which may be concave and need not be flat. */
#pragma once
#include "mesh/arena.h"
#include <stdint.h>

enum { POLYGON_MAX_CORNERS = 32768 };

/* Writes 3 * (count - 2) indices into `points`, wound as the polygon is. `count` is from 3 to the limit.
 * A clearly convex polygon becomes a fan from its first corner. One that crosses itself, or is not finite,
 * still gives as many triangles, with its outline as their border. False when `scratch` has failed. */
bool polygon_triangulate(const double (*points)[3], uint32_t count, uint32_t *triangles, arena *scratch);
