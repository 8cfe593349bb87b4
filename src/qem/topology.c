/* Dey, Edelsbrunner, Guha and Nekhayev, "Topology preserving edge contraction", 1999. */
#include "qem/topology.h"
#include "qem/regions.h"

static bool is_locked(const patch *patch, local_index point)
{
    return patch->flags[point] & POINT_LOCKED;
}

/* The faces of `centre` that run to `next` and come back from `previous`. */
static int count_faces(const patch *patch, local_index centre, local_index next, local_index previous)
{
    const spoke *fan = fan_of(patch, centre);
    int count = 0;
    for (uint32_t i = 0; i < fan_size(patch, centre); i++)
        count +=
            current_point(patch, fan[i].next) == next && current_point(patch, fan[i].previous) == previous;
    return count;
}

/* The edges from both ends to one neighbour become one, which is valid only across a face that goes. */
static bool edges_may_merge(const patch *patch, edge edge, const neighbour *from_a, const neighbour *from_b)
{
    const int going =
        count_faces(patch, edge.a, edge.b, from_a->point) + count_faces(patch, edge.a, from_a->point, edge.b);
    const neighbour merged = {.leaving = (uint8_t)(from_a->leaving + from_b->leaving - going),
                              .arriving = (uint8_t)(from_a->arriving + from_b->arriving - going)};
    if (!going || !edge_faces(&merged))
        return false;
    /* Another cluster or tile may add a face to an edge between locks. */
    if (is_locked(patch, edge.a) && is_locked(patch, from_a->point) &&
        edge_faces(&merged) != edge_faces(from_a))
        return false;
    if (edge_faces(&merged) == 1)
        return edge_faces(from_a) == 1 || edge_faces(from_b) == 1;
    return !is_misoriented(&merged) || is_misoriented(from_a) || is_misoriented(from_b);
}

/* Whether one of b's faces would come to repeat one of a's, or one that another cluster might hold. */
static bool repeats_face(const patch *patch, edge edge, const one_ring *ring_a)
{
    const spoke *fan = fan_of(patch, edge.b);
    for (uint32_t i = 0; i < fan_size(patch, edge.b); i++) {
        const local_index next = current_point(patch, fan[i].next);
        const local_index previous = current_point(patch, fan[i].previous);
        if (next == previous || !one_ring_find(ring_a, next) || !one_ring_find(ring_a, previous))
            continue;
        if (count_faces(patch, edge.a, next, previous) || count_faces(patch, edge.a, previous, next) ||
            (is_locked(patch, edge.a) && is_locked(patch, next) && is_locked(patch, previous)))
            return true;
    }
    return false;
}

/* Whether the two edges and the collapsing one, which is open, run around a hole. */
static bool bounds_hole(const patch *patch, edge edge, const neighbour *from_a, const neighbour *from_b)
{
    const local_index third = from_a->point;
    return edge_sheets(from_a) == 1 && edge_sheets(from_b) == 1 && from_a->leaving == from_b->arriving &&
           from_a->arriving == from_b->leaving && !(is_locked(patch, edge.a) && is_locked(patch, third)) &&
           !count_faces(patch, edge.a, edge.b, third) && !count_faces(patch, edge.a, third, edge.b);
}

link_result test_link(const patch *patch, edge edge)
{
    const link_result refused = {0};
    one_ring ring_a, ring_b;
    one_ring_of(patch, edge.a, &ring_a);
    one_ring_of(patch, edge.b, &ring_b);
    const neighbour *own = one_ring_find(&ring_b, edge.a);
    if (!own || ((patch->flags[edge.a] | patch->flags[edge.b]) & POINT_JUNCTION &&
                 !keeps_regions(patch, edge, &ring_a, &ring_b)))
        return refused;
    link_result result = {(uint32_t)edge_faces(own), 0};
    const bool locked = is_locked(patch, edge.a); /* then it may have boundaries and edges out of sight */
    if (edge_sheets(own) == 2 && ring_b.has_boundary && (locked || ring_a.has_boundary))
        return refused;
    for (const neighbour *from_b = ring_b.neighbours; from_b < ring_b.neighbours + ring_b.count; from_b++) {
        if (from_b->point == edge.a)
            continue;
        const neighbour *from_a = one_ring_find(&ring_a, from_b->point);
        if (from_a && edge_sheets(own) == 1 && bounds_hole(patch, edge, from_a, from_b))
            result.closed_holes++;
        else if (from_a ? !edges_may_merge(patch, edge, from_a, from_b)
                        : locked && is_locked(patch, from_b->point))
            return refused;
    }
    return repeats_face(patch, edge, &ring_a) ? refused : result;
}

bool is_on_tetrahedron(const patch *patch, edge edge)
{
    local_index left = edge.b, right = edge.b;
    for (const spoke *face = fan_of(patch, edge.a); face < fan_of(patch, edge.a + 1); face++) {
        left = face->next == edge.b ? face->previous : left;
        right = face->previous == edge.b ? face->next : right;
    }
    left = current_point(patch, left), right = current_point(patch, right);
    return left == right ||
           (count_faces(patch, edge.a, left, right) && count_faces(patch, edge.b, right, left));
}
