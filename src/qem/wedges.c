#include "qem/wedges.h"

static uint32_t link_wedges(wedge_pair *pairs, uint32_t count, local_index a, local_index b)
{
    const uint32_t has_a = find_wedge(pairs, count, a), has_b = find_wedge(pairs, count, b);
    if (has_a == NO_INDEX && has_b == NO_INDEX)
        pairs[count++] = (wedge_pair){a, b, NO_INDEX};
    else if (has_a == NO_INDEX && pairs[has_b].follows == NO_INDEX)
        pairs[count++] = (wedge_pair){a, NO_INDEX, has_b};
    else if (has_b == NO_INDEX && pairs[has_a].follows == NO_INDEX)
        pairs[count++] = (wedge_pair){NO_INDEX, b, has_a};
    return count;
}

uint32_t pair_seam_wedges(const patch *patch, const channel *channel, edge edge,
                          wedge_pair pairs[MAX_WEDGE_PAIRS])
{
    const spoke *fan = fan_of(patch, edge.a);
    uint32_t count = 0;
    for (uint64_t shared = spokes_holding(patch, edge.a, edge.b); shared; shared &= shared - 1) {
        const spoke *face = fan + __builtin_ctzll(shared);
        count = link_wedges(pairs, count, spoke_wedge(patch, channel, face, 0),
                            spoke_wedge(patch, channel, face, face->next == edge.b ? 1 : 2));
    }
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a;
        if (!(patch->flags[point] & POINT_SEAM))
            continue; /* its one wedge is linked already */
        for (local_index wedge = channel->first_wedge[point]; wedge != NO_INDEX;
             wedge = channel->next_wedge[wedge]) {
            pairs[count] =
                end ? (wedge_pair){NO_INDEX, wedge, NO_INDEX} : (wedge_pair){wedge, NO_INDEX, NO_INDEX};
            count += find_wedge(pairs, count, wedge) == NO_INDEX;
        }
    }
    return count;
}
