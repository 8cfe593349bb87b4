/* A quick bound on the two-sided distance between two meshes that are height fields over one plane. */
#pragma once
#include "measure/face_errors.h"
#include "mesh/dispatch.h"

/* Gives a true bound, in model units, or INFINITY where the method does not apply: the boundaries differ, a
 * face turns away, or the bound would be both loose and over `enough`. bound_distance then has the answer.
 * It is fastest when the faces of `fine` come in compact runs of 128. `errors` may be NULL, and holds garbage
 * when the answer is INFINITY. */
SIMD_DECLARE(double, overlay_bound,
             (const mesh *fine, const mesh *coarse, double enough, const face_errors *errors,
              arena *scratch));
