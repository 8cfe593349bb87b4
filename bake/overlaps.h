/* Finding the faces of a chart that overlap in its plane, as on a winding stair. */
#pragma once
#include "bake/plane.h"
#include "mesh/dispatch.h"
#include "mesh/sort.h"

/* `order` names the `count` triangles to test, by their left ends. Of two that overlap, the one with the
 * higher number is no longer `is_kept`, which goes by their `faces`. */
SIMD_DECLARE(void, drop_overlaps,
             (const triangle2 *triangles, const local_index *faces, const keyed *order, uint32_t count,
              bool *is_kept, arena *scratch));
