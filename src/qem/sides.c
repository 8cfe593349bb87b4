#include "qem/sides.h"

static uint32_t link_sides(side_pair *pairs, uint32_t count, local_index a, local_index b)
{
    const uint32_t has_a = find_side(pairs, count, a), has_b = find_side(pairs, count, b);
    if (has_a == NO_INDEX && has_b == NO_INDEX)
        pairs[count++] = (side_pair){a, b, NO_INDEX};
    else if (has_a == NO_INDEX && pairs[has_b].follows == NO_INDEX)
        pairs[count++] = (side_pair){a, NO_INDEX, has_b};
    else if (has_b == NO_INDEX && pairs[has_a].follows == NO_INDEX)
        pairs[count++] = (side_pair){NO_INDEX, b, has_a};
    return count;
}

uint32_t pair_seam_sides(const patch *patch, const coat *coat, edge edge, side_pair pairs[MAX_SIDE_PAIRS])
{
    const spoke *fan = fan_of(patch, edge.a);
    uint64_t shared = 0;
    for (uint32_t i = 0, size = fan_size(patch, edge.a); i < size; i++)
        shared |= (uint64_t)((fan[i].next == edge.b) | (fan[i].previous == edge.b)) << i;
    uint32_t count = 0;
    for (; shared; shared &= shared - 1) {
        const spoke *face = fan + __builtin_ctzll(shared);
        count = link_sides(pairs, count, spoke_side(patch, coat, face, 0),
                           spoke_side(patch, coat, face, face->next == edge.b ? 1 : 2));
    }
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a;
        if (!(patch->flags[point] & POINT_SEAM))
            continue; /* its one side is linked already */
        for (local_index side = coat->first_side[point]; side != NO_INDEX; side = coat->next_side[side]) {
            pairs[count] =
                end ? (side_pair){NO_INDEX, side, NO_INDEX} : (side_pair){side, NO_INDEX, NO_INDEX};
            count += find_side(pairs, count, side) == NO_INDEX;
        }
    }
    return count;
}
