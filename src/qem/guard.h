/* Keeps collapses near the surface that the patch began as.
 *
 * Two triangle meshes are farthest apart at a vertex of one, or where edges of both cross. So the old points
 * stay on as witnesses, each listed at its nearest face, and each new edge is traced over the old faces. That
 * can miss something where the surface is tangled, so the bound is measured afterwards. */
#pragma once
#include "qem/quadrics.h"

/* The surface as it was. Corners are numbered as in the patch's spoke_corners. */
typedef struct old_surface {
    quad *points;
    uint32_t *fan_start, *spoke_corners;
    spoke *spokes;
    quad *beyond; /* for each corner, the point past its opposite edge, named by its corner or NO_INDEX */
} old_surface;

typedef struct guard {
    float squared_leeway;
    old_surface old;
    local_index *first_at_face, *next_witness;
    uint8_t *arrivals;     /* scratch, for each point */
    uint32_t moving_count; /* where the last allowed collapse would list its witnesses */
    local_index *moving, *moving_to;
} guard;

/* `leeway` is in model units. False when `arena` has failed. */
bool guard_open(guard *guard, const patch *patch, double leeway, arena *arena);

LANES_DECLARE(bool, guard_allows, (guard * guard, const patch *patch, edge edge, quad place));
/* Follows the collapse that was last allowed. */
void guard_follow(guard *guard, const patch *patch, edge edge);
