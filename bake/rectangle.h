/* A small rectangle around triangles in a plane. */
#pragma once
#include "bake/plane.h"
#include "mesh/dispatch.h"

typedef struct rectangle {
    point2 direction;    /* a unit vector */
    interval extents[2]; /* along that, and across it */
} rectangle;

/* The smallest among those along the first triangle's sides and along a fan over a right angle. */
SIMD_DECLARE(rectangle, smallest_rectangle, (const triangle2 *triangles, uint32_t count));
