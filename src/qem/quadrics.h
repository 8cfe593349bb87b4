/* Step one of a pass: every point's quadric, rebuilt from its current faces. */
#pragma once
#include "qem/patch.h"

typedef struct edge {
    local_index a, b;
} edge;

/* Sums the faces' planes, and marks the sharp points. Also lists each face's flattest edge,
 * unless `flattest` is NULL; it has room for LANES more. */
SIMD_DECLARE(void, sum_face_quadrics, (patch * patch, edge *flattest));
