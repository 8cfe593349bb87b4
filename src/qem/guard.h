/* Keeps collapses near the surface that the patch began as, whose points stay on as witnesses, each listed at
 * its nearest face. It sees points and not whole faces, so it is a guide; the bound is measured afterwards.
 */
#pragma once
#include "qem/quadrics.h"

typedef struct guard {
    quad *witnesses; /* the fourth word is how far the surface may stray from it, squared */
    local_index *first_at_face, *next_witness;
    uint32_t *fan_start; /* the fans that the witnesses had */
    spoke *spokes;
    uint32_t moving_count; /* where the last allowed collapse would list its witnesses */
    local_index *moving, *moving_to;
} guard;

/* `leeway` is, for each vertex of the patch's mesh, a distance in model units. False when `arena` has failed.
 */
bool guard_open(guard *guard, const patch *patch, const float *leeway, arena *arena);

LANES_DECLARE(bool, guard_allows, (guard * guard, const patch *patch, edge edge, quad place));
/* Follows the collapse that was last allowed. */
void guard_follow(guard *guard, const patch *patch, edge edge);
