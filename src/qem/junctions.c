#include "qem/junctions.h"
#include "qem/features.h"

/* Counts of edges. */
typedef struct defects {
    int open, nonmanifold, misoriented;
} defects;

static void count_edge(defects *defects, const neighbour *edge, int sign)
{
    defects->open += sign * (edge_faces(edge) == 1);
    defects->nonmanifold += sign * (edge_faces(edge) > 2);
    defects->misoriented += sign * is_misoriented(edge);
}

static void count_ring(defects *defects, const one_ring *ring, local_index left_out, int sign)
{
    for (const neighbour *to = ring->neighbours; to < ring->neighbours + ring->count; to++)
        if (to->point != left_out)
            count_edge(defects, to, sign);
}

static bool loses_lock(const patch *patch, const one_ring *before, const one_ring *after)
{
    for (const neighbour *to = before->neighbours; to < before->neighbours + before->count; to++)
        if (patch->flags[to->point] & POINT_LOCKED && !one_ring_find(after, to->point))
            return true;
    return false;
}

/* A face that stays on the edge's collapse, as its other two corners; equal ones for any other. */
static spoke staying_face(const patch *patch, edge edge, int end, uint32_t i)
{
    const spoke face = fan_of(patch, end ? edge.b : edge.a)[i];
    const local_index other = end ? edge.a : edge.b;
    return spoke_holds(face, other)
               ? (spoke){0, 0}
               : (spoke){current_point(patch, face.next), current_point(patch, face.previous)};
}

/* Face `j` of b comes to lie on face `i` of a. One goes, or both where they cancel. False if the edge that
 * they share cannot be seen whole. */
static bool plan_repeat(const patch *patch, spoke face, bool turned, uint32_t i, uint32_t j,
                        junction_plan *plan, defects *change)
{
    if (patch->flags[face.next] & (POINT_USED | POINT_LOCKED) || patch->flags[face.previous] & POINT_LOCKED ||
        fan_size(patch, face.next) > MAX_FAN)
        return false;
    one_ring ring;
    one_ring_of(patch, face.next, &ring);
    neighbour link = *one_ring_find(&ring, face.previous);
    const bool both = turned && link.leaving == link.arriving;
    if (!turned && link.leaving == link.arriving)
        return false;
    count_edge(change, &link, -1);
    link.leaving--;
    link.arriving = (uint8_t)(link.arriving - both);
    count_edge(change, &link, 1);
    plan->repeated[0] |= (uint64_t)both << i;
    plan->repeated[1] |= (uint64_t)1 << j;
    plan->removed_faces += 1u + both;
    return true;
}

junction_plan plan_junction(const patch *patch, edge edge, bool forced)
{
    const junction_plan refused = {0};
    if ((patch->flags[edge.a] | patch->flags[edge.b]) & (POINT_LOCKED | POINT_JUNCTION) ||
        !(forced || (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_MISORIENTED))
        return refused;
    one_ring ring_a, ring_b, merged;
    one_ring_of(patch, edge.a, &ring_a);
    one_ring_of(patch, edge.b, &ring_b);
    if (!forced && !ring_a.has_junction && !ring_b.has_junction)
        return refused;
    junction_plan plan = {(uint32_t)edge_faces(one_ring_find(&ring_a, edge.b)), {0, 0}};
    defects change = {0};
    count_ring(&change, &ring_a, NO_INDEX, -1);
    count_ring(&change, &ring_b, edge.a, -1);
    uint64_t matched = 0; /* faces of a */
    for (uint32_t j = 0; j < fan_size(patch, edge.b); j++) {
        const spoke face = staying_face(patch, edge, 1, j);
        for (uint32_t i = 0;
             face.next != face.previous && !(plan.repeated[1] >> j & 1) && i < fan_size(patch, edge.a); i++) {
            const spoke other = staying_face(patch, edge, 0, i);
            const bool turned = other.next == face.previous && other.previous == face.next;
            if (plan.repeated[0] >> i & 1 ||
                !(turned || (other.next == face.next && other.previous == face.previous)))
                continue;
            /* A second repeat of one face would count their common edge as if the first had stayed. */
            if ((matched >> i & 1 && !forced) || !plan_repeat(patch, face, turned, i, j, &plan, &change))
                return refused;
            matched |= (uint64_t)1 << i;
        }
    }
    merged.count = 0;
    for (int end = 0; end < 2; end++) {
        for (uint32_t i = 0; i < fan_size(patch, end ? edge.b : edge.a); i++) {
            const spoke face = staying_face(patch, edge, end, i);
            if (face.next == face.previous || plan.repeated[end] >> i & 1)
                continue;
            if (merged.count + 2 > 2 * MAX_FAN)
                return refused;
            one_ring_add(patch, &merged, face, 0);
        }
    }
    if (loses_lock(patch, &ring_a, &merged) || loses_lock(patch, &ring_b, &merged))
        return refused;
    count_ring(&change, &merged, NO_INDEX, 1);
    return merged.count &&
                   (forced || (change.open <= 0 && change.nonmanifold <= 0 && change.misoriented <= 0))
               ? plan
               : refused;
}

void remove_repeated_faces(patch *patch, edge edge, const junction_plan *plan, const uint32_t *spoke_faces)
{
    for (int end = 0; end < 2; end++) {
        for (uint64_t left = plan->repeated[end]; left; left &= left - 1) {
            const uint32_t face =
                spoke_faces[patch->fan_start[end ? edge.b : edge.a] + (uint32_t)__builtin_ctzll(left)];
            local_index *corners = patch->corners + 3 * (size_t)face;
            for (int corner = 0; corner < 3; corner++)
                for (uint32_t at = patch->fan_start[corners[corner]];
                     at < patch->fan_start[corners[corner] + 1]; at++)
                    if (spoke_faces[at] == face)
                        patch->spokes[at].previous = patch->spokes[at].next;
            corners[1] = corners[2] = corners[0];
        }
    }
    patch->has_unused_points = true;
}
