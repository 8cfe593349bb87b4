/* Narrowing a search for nearest faces to those that can matter. */
#pragma once
#include "qem/patch.h"

/* With more, indexing every face is quicker. */
enum { MOST_BALLS = 32 };

/* Keeps those of the faces that may be the nearest to some point in one of the balls, and gives their number.
 * A ball's fourth word is its radius. `corners` has room for SIMD_WIDTH more faces. */
SIMD_DECLARE(uint32_t, keep_faces_near,
             (const patch *patch, local_index *corners, uint32_t count, const float4 *balls,
              uint32_t ball_count));
