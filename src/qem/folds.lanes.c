#include "qem/fan_lanes.h"

/* A face may turn by 84 degrees for nothing. */
static const float LEAST_TURN = 0.1f;
/* Of the cost of turning a face over. Knife edges are steep by right. */
static const float STEEP_SHARE = 0.1f;

/* 0 where either has no length. */
LANES_INLINE lanes cosines(lanes3 a, lanes3 b)
{
    const lanes lengths = lanes_sqrt(lanes3_dot(a, a)) * lanes_sqrt(lanes3_dot(b, b));
    return lanes_keep(lengths > 0, lanes3_dot(a, b) / lengths);
}

typedef struct face_shapes {
    lanes3 normal;
    lanes size, fullness; /* the first is the sum of two sides' squared lengths */
} face_shapes;

LANES_INLINE face_shapes shapes_of(lanes3 centre, lanes3 next, lanes3 previous)
{
    const lanes3 u = lanes3_sub(next, centre), v = lanes3_sub(previous, centre), normal = lanes3_cross(u, v);
    const lanes size = lanes3_dot(u, u) + lanes3_dot(v, v);
    return (face_shapes){normal, size, lanes_keep(size > 0, lanes3_dot(normal, normal) / (size * size))};
}

/* Turning a face over costs about as much as moving it by a third of its length. A hundredth of that changes
 * the mean error of scans by under 1%; refusing instead doubled the error of a folded sheet. */
LANES_INLINE lanes turning_cost(const face_shapes *faces)
{
    return 0.1f * lanes3_dot(faces->normal, faces->normal) * faces->size;
}

LANES_INLINE int_lanes loses_facing(float sign, lanes before, lanes after, lanes size)
{
    return (sign * after < sign * before) & (sign * after < FACING_MARGIN * size);
}

/* Beyond an edge between locks lies a face of another cluster, which a face that turns might fold against. */
static bool has_locked_rim(const patch *patch, const spoke *faces, unsigned turning)
{
    for (; turning; turning &= turning - 1)
        if (patch->flags[faces[__builtin_ctz(turning)].next] &
            patch->flags[faces[__builtin_ctz(turning)].previous] & POINT_LOCKED)
            return true;
    return false;
}

LANES_INLINE float cost_of_faces(const patch *patch, local_index point, local_index other, quad place)
{
    const lanes3 axis = lanes3_of(patch->quadrics[point].normal + patch->quadrics[other].normal);
    const quad facing = patch->facing;
    lanes costs = {0};
    for (uint32_t first = 0; first < fan_size(patch, point); first += LANES) {
        const fan_lanes faces = fan_lanes_load(patch, point, first);
        const int_lanes stays = faces.live & ~holding(faces, point_name(patch, other));
        const face_shapes was =
            shapes_of(lanes3_of(patch->points[point]), faces.next.xyz, faces.previous.xyz);
        const face_shapes is = shapes_of(lanes3_of(place), faces.next.xyz, faces.previous.xyz);
        const int_lanes had_area = stays & (was.fullness > FLAT_FULLNESS);
        const int_lanes thin = (is.fullness <= FLAT_FULLNESS) |
                               (is.fullness < lanes_min(lanes_of(THIN_FULLNESS), was.fullness / 16));
        const int_lanes looks_away = loses_facing(facing[0], was.normal.x, is.normal.x, is.size) |
                                     loses_facing(facing[1], was.normal.y, is.normal.y, is.size) |
                                     loses_facing(facing[2], was.normal.z, is.normal.z, is.size);
        const lanes turn = cosines(was.normal, is.normal);
        if (lanes_bits((had_area & thin) | (stays & looks_away)) ||
            has_locked_rim(patch, fan_of(patch, point) + first,
                           lanes_bits(had_area & (turn < 0.95f) & (cosines(is.normal, axis) < 0.5f))))
            return INFINITY;
        costs += lanes_keep(had_area & (turn < LEAST_TURN), turning_cost(&is));
    }
    return lanes_sum(costs)[0];
}

/* Two faces on one edge: the first runs from `from` to `to` and has `apex`, and the second has `third`. */
typedef struct hinge {
    local_index from, to, apex, third;
} hinge;

enum { HINGE_BATCH = 4 * LANES };

/* Counts of edges, and the hinges that are not counted yet. */
typedef struct folds {
    int steep, shut, folded;
    float steep_cost;
    uint32_t waiting;
    hinge hinges[HINGE_BATCH + LANES];
} folds;

static void count_hinges(const patch *patch, folds *folds)
{
    memset(folds->hinges + folds->waiting, 0, LANES * sizeof(hinge));
    for (const hinge *at = folds->hinges; at < folds->hinges + folds->waiting; at += LANES) {
        const lanes3 from = lanes_gather(patch->points, 1, &at->from, 4).xyz,
                     to = lanes_gather(patch->points, 1, &at->to, 4).xyz;
        const face_shapes first = shapes_of(from, to, lanes_gather(patch->points, 1, &at->apex, 4).xyz);
        const face_shapes second = shapes_of(from, lanes_gather(patch->points, 1, &at->third, 4).xyz, to);
        const lanes cosine = cosines(first.normal, second.normal);
        const int_lanes steep = cosine < STEEP_COSINE;
        if (!lanes_bits(steep))
            continue;
        folds->steep += __builtin_popcount(lanes_bits(steep));
        folds->shut += __builtin_popcount(lanes_bits(cosine < SHUT_COSINE));
        folds->folded += __builtin_popcount(lanes_bits(cosine < FOLDED_COSINE));
        folds->steep_cost +=
            STEEP_SHARE *
            lanes_sum(lanes_keep(steep, lanes_min(turning_cost(&first), turning_cost(&second))))[0];
    }
    folds->waiting = 0;
}

/* Looks in one fan for the other faces on the hinge's edge. `alias` is the other point that is now `to`. */
LANES_INLINE void search_fan(const patch *patch, local_index point, hinge hinge, local_index alias,
                             folds *found)
{
    const local_index *ends = &fan_of(patch, point)->next;
    for (uint32_t first = 0, count = 2 * fan_size(patch, point); first < count && count <= 2 * MAX_FAN;
         first += 2 * LANES) {
        const int_lanes low = (int_lanes)lanes_load(ends + first),
                        high = (int_lanes)lanes_load(ends + first + LANES);
        unsigned met = lanes_bits((low == (int32_t)hinge.to) | (low == (int32_t)alias)) |
                       lanes_bits((high == (int32_t)hinge.to) | (high == (int32_t)alias)) << LANES;
        for (met &= count - first < 2 * LANES ? (1u << (count - first)) - 1 : ~0u; met; met &= met - 1) {
            hinge.third = current_point(patch, ends[first + ((uint32_t)__builtin_ctz(met) ^ 1)]);
            found->hinges[found->waiting] = hinge;
            found->waiting +=
                (hinge.third != hinge.apex) & (hinge.third != hinge.to) & (hinge.third != hinge.from);
            if (found->waiting == HINGE_BATCH)
                count_hinges(patch, found);
        }
    }
}

LANES_INLINE void count_on_edge(const patch *patch, hinge hinge, folds *found)
{
    const local_index alias = patch->flags[hinge.to] & POINT_USED ? patch->partners[hinge.to] : hinge.to;
    search_fan(patch, hinge.from, hinge, alias, found);
    if (patch->flags[hinge.from] & POINT_USED)
        search_fan(patch, patch->partners[hinge.from], hinge, alias, found);
}

/* Each spoke, and each rim edge unless the face holds `done`, whose fan was counted already. */
static void count_around(const patch *patch, local_index point, local_index done, folds *found)
{
    const spoke *fan = fan_of(patch, point);
    const local_index self = current_point(patch, point);
    for (uint32_t i = 0; i < fan_size(patch, point); i++) {
        const local_index next = current_point(patch, fan[i].next);
        const local_index previous = current_point(patch, fan[i].previous);
        if (next == previous || next == self || previous == self || next == done)
            continue;
        count_on_edge(patch, (hinge){self, next, previous, 0}, found);
        if (previous != done)
            count_on_edge(patch, (hinge){next, previous, self, 0}, found);
    }
}

static void count_folds(const patch *patch, edge edge, folds *found)
{
    found->steep = found->shut = found->folded = 0;
    found->steep_cost = 0;
    found->waiting = 0;
    count_around(patch, edge.a, edge.a, found);
    if (edge.b != edge.a)
        count_around(patch, edge.b, edge.a, found);
    count_hinges(patch, found);
}

float LANES_NAME(folding_cost)(patch *patch, edge edge, quad place)
{
    const float cost = cost_of_faces(patch, edge.a, edge.b, place) +
                       (edge.b != edge.a ? cost_of_faces(patch, edge.b, edge.a, place) : 0);
    if (!(cost < INFINITY))
        return INFINITY;
    const quad old_a = patch->points[edge.a], old_b = patch->points[edge.b];
    const point_flags old_flags = patch->flags[edge.a];
    patch->points[edge.a] = patch->points[edge.b] = named(place, point_name(patch, edge.a));
    patch->partners[edge.a] = edge.b;
    patch->flags[edge.a] |= edge.b != edge.a ? POINT_USED : 0;
    folds after, before;
    count_folds(patch, edge, &after);
    patch->points[edge.a] = old_a;
    patch->points[edge.b] = old_b;
    patch->flags[edge.a] = old_flags;
    if (!after.steep)
        return cost;
    count_folds(patch, edge, &before);
    if (after.shut > before.shut || after.folded > before.folded)
        return INFINITY;
    return after.steep > before.steep ? cost + after.steep_cost : cost;
}
