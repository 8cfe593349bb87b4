/* Which sides of a coat a collapse brings together. */
#pragma once
#include "qem/paint.h"
#include "qem/quadrics.h"

/* Sides of an edge's ends that become one. Either may be NO_INDEX: the other then carries on alone, or, where
 * a seam ends on the edge, takes the value of the pair that it follows. */
typedef struct side_pair {
    local_index a, b;
    uint32_t follows;
} side_pair;

enum { MAX_SIDE_PAIRS = 2 * MAX_FAN + 1 };

static inline uint32_t find_side(const side_pair *pairs, uint32_t count, local_index side)
{
    uint32_t found = NO_INDEX;
    for (uint32_t i = 0; i < count; i++)
        found = ((pairs[i].a == side) | (pairs[i].b == side)) ? i : found;
    return found;
}

uint32_t pair_seam_sides(const patch *patch, const coat *coat, edge edge, side_pair pairs[MAX_SIDE_PAIRS]);

/* Both ends are unused and have at most MAX_FAN faces. Returns the number of pairs; those that share a face
 * come first. */
static inline uint32_t pair_sides(const patch *patch, const coat *coat, edge edge,
                                  side_pair pairs[MAX_SIDE_PAIRS])
{
    if (coat->seamed && (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_SEAM)
        return pair_seam_sides(patch, coat, edge, pairs);
    pairs[0] = (side_pair){plain_side(patch, coat, edge.a), plain_side(patch, coat, edge.b), NO_INDEX};
    return 1;
}
