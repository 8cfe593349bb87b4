/* Step one of a pass: every point's quadric, rebuilt from its current faces. */
#pragma once
#include "qem/patch.h"

/* Sums the faces' planes, and marks the sharp points. Also lists each face's flattest edge,
 * unless `flattest` is NULL; it has room for SIMD_WIDTH more. */
SIMD_DECLARE(void, sum_face_quadrics, (patch * patch, edge *flattest));
