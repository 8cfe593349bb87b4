/* Which wedges of a channel a collapse brings together. */
#pragma once
#include "qem/attributes.h"

/* Wedges of an edge's ends that become one. Either may be NO_INDEX: the other then carries on alone, or,
 * where a seam ends on the edge, takes the value of the pair that it follows. */
typedef struct wedge_pair {
    local_index a, b;
    uint32_t follows;
} wedge_pair;

enum { MAX_WEDGE_PAIRS = 2 * MAX_FAN + 1 };

static inline local_index first_wedge_of(wedge_pair pair)
{
    return pair.a != NO_INDEX ? pair.a : pair.b;
}

static inline uint32_t find_wedge(const wedge_pair *pairs, uint32_t count, local_index wedge)
{
    uint32_t found = NO_INDEX;
    for (uint32_t i = 0; i < count; i++)
        found = ((pairs[i].a == wedge) | (pairs[i].b == wedge)) ? i : found;
    return found;
}

uint32_t pair_seam_wedges(const patch *patch, const channel *channel, edge edge,
                          wedge_pair pairs[MAX_WEDGE_PAIRS]);

/* Both ends are unused and have at most MAX_FAN faces. Returns the number of pairs; those that share a face
 * come first. */
static inline uint32_t pair_wedges(const patch *patch, const channel *channel, edge edge,
                                   wedge_pair pairs[MAX_WEDGE_PAIRS])
{
    if (channel->seamed && (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_SEAM)
        return pair_seam_wedges(patch, channel, edge, pairs);
    pairs[0] =
        (wedge_pair){plain_wedge(patch, channel, edge.a), plain_wedge(patch, channel, edge.b), NO_INDEX};
    return 1;
}

/* The value that the merged point would get, in a channel that has no seam at either end. */
SIMD_DECLARE(float4, merged_value, (const patch *patch, const channel *channel, edge edge, float4 place));

/* Gives the merged point its values. Refuses, changing nothing, if a texture triangle would flip and
 * may not. */
SIMD_DECLARE(bool, merge_attributes, (patch * patch, edge edge, float4 place, bool may_flip));
