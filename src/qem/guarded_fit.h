/* The fit of a step under an error limit, to the step's own input. It comes before the step is measured, so
 * it needs no allowance of its own. */
#pragma once
#include "qem/kernel.h"

/* Such a step leaves too few samples for a fit. Chosen. */
static inline bool is_mild_step(uint64_t faces_before, uint64_t faces_after)
{
    return 3 * faces_after >= 2 * faces_before;
}

/* Both take a move for each vertex of the mesh. This sets those of the points, unless the step is mild. */
void plan_moves(kernel *kernel, float4 *moves);

/* Makes each move as far as the kernel's guard allows, and shortens it to that. Unless `is_changed` is NULL,
 * only the vertices that it marks need the guard. */
void make_moves(kernel *kernel, float4 *moves, const bool *is_changed);
