/* What a collapse does to attributes. */
#pragma once
#include "qem/paint.h"
#include "qem/quadrics.h"

/* Sides of an edge's ends that become one. Either may be NO_INDEX: the other then carries on alone, or, where
 * a seam ends on the edge, takes the value of the pair that it follows. */
typedef struct side_pair {
    local_index a, b;
    uint32_t follows;
} side_pair;

enum { MAX_SIDE_PAIRS = 2 * MAX_FAN };

/* Both ends are unused and have at most MAX_FAN faces. Returns the number of pairs. */
uint32_t pair_sides(const patch *patch, const coat *coat, edge edge, side_pair pairs[MAX_SIDE_PAIRS]);

/* Gives the merged point its values. Refuses, changing nothing, if a texture triangle would flip. */
bool repaint(patch *patch, edge edge, quad place);
