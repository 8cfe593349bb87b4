#include "qem/folds.h"
#include "qem/fan_lanes.h"

/* A face may turn by 84 degrees at no cost. On four scans 60 and 90 degrees do as well. */
static const float LEAST_TURN = 0.1f;
/* Of the cost of turning a face over. It is small, since real knife edges are steep too. On four scans 0.01
 * and 1 do as well. */
static const float STEEP_SHARE = 0.1f;

/* 0 where either has no length. */
SIMD_INLINE simd cosines(simd3 a, simd3 b)
{
    const simd lengths = simd_sqrt(simd3_dot(a, a)) * simd_sqrt(simd3_dot(b, b));
    return simd_keep(lengths > 0, simd3_dot(a, b) / lengths);
}

typedef struct face_shapes {
    simd3 normal;
    simd size, fullness; /* the first is the sum of two sides' squared lengths */
} face_shapes;

SIMD_INLINE face_shapes shapes_of(simd3 centre, simd3 next, simd3 previous)
{
    const simd3 u = simd3_sub(next, centre), v = simd3_sub(previous, centre), normal = simd3_cross(u, v);
    const simd size = simd3_dot(u, u) + simd3_dot(v, v);
    return (face_shapes){normal, size, simd_keep(size > 0, simd3_dot(normal, normal) / (size * size))};
}

/* Turning a face over costs about as much as moving it by a third of its length. A hundredth of that changes
 * the mean error of scans by under 1%; refusing instead doubled the error of a folded sheet. */
SIMD_INLINE simd turning_cost(const face_shapes *faces)
{
    return 0.1f * simd3_dot(faces->normal, faces->normal) * faces->size;
}

SIMD_INLINE simd_int loses_facing(float sign, simd before, simd after, simd size)
{
    return (sign * after < sign * before) & (sign * after < FACING_MARGIN * size);
}

/* Whether one of the chosen faces will have an edge between locks. Beyond it lies a face of another cluster,
 * which a face that turns away from the rest might fold against. */
static bool has_locked_edge(const patch *patch, const spoke *faces, unsigned chosen, bool centre_is_locked)
{
    for (; chosen; chosen &= chosen - 1) {
        const spoke face = faces[__builtin_ctz(chosen)];
        if (centre_is_locked + (patch->flags[face.next] & POINT_LOCKED) +
                (patch->flags[face.previous] & POINT_LOCKED) >
            1)
            return true;
    }
    return false;
}

/* Clears `gentle` unless the faces come within 60 degrees of the mean normal. */
SIMD_INLINE float cost_of_faces(const patch *patch, local_index point, local_index other, float4 place,
                                bool *gentle)
{
    const simd3 axis = simd3_of(patch->quadrics[point].normal + patch->quadrics[other].normal);
    const float4 facing = patch->facing;
    simd costs = {0};
    for (uint32_t first = 0; first < fan_size(patch, point); first += SIMD_WIDTH) {
        const fan_lanes faces = load_fan_lanes(patch, point, first);
        const simd_int stays = faces.live & ~holding(faces, point_name(patch, other));
        const face_shapes was = shapes_of(simd3_of(patch->points[point]), faces.next.xyz, faces.previous.xyz);
        const face_shapes is = shapes_of(simd3_of(place), faces.next.xyz, faces.previous.xyz);
        const simd_int had_area = stays & (was.fullness > FLAT_FULLNESS);
        const simd_int thin = (is.fullness <= FLAT_FULLNESS) |
                              (is.fullness < simd_min(simd_of(THIN_FULLNESS), was.fullness / 16));
        const simd_int looks_away = loses_facing(facing[0], was.normal.x, is.normal.x, is.size) |
                                    loses_facing(facing[1], was.normal.y, is.normal.y, is.size) |
                                    loses_facing(facing[2], was.normal.z, is.normal.z, is.size);
        const simd turn = cosines(was.normal, is.normal);
        const simd with_axis = cosines(is.normal, axis);
        const simd_int outside_cone = stays & (with_axis < 0.5f);
        *gentle &= !simd_bits(outside_cone);
        const unsigned turning_away =
            simd_bits(had_area & outside_cone &
                      ((turn < 0.95f) | (with_axis < simd_min(cosines(was.normal, axis), simd_of(0)))));
        if (simd_bits((had_area & thin) | (stays & looks_away)) ||
            has_locked_edge(patch, fan_of(patch, point) + first, turning_away,
                            (patch->flags[point] | patch->flags[other]) & POINT_LOCKED))
            return INFINITY;
        costs += simd_keep(had_area & (turn < LEAST_TURN), turning_cost(&is));
    }
    return simd_sum(costs)[0];
}

/* Faces of a neighbour's fan. Searching a huge one for each collapse beside it would be quadratic. */
enum { MOST_SEARCHED = 16 * MAX_FAN };

/* Adds the listed hinges to the counts. */
static void count_hinges(hinge_list *folds)
{
    memset(folds->hinges + folds->waiting, 0, SIMD_WIDTH * sizeof(hinge));
    for (const hinge *at = folds->hinges; at < folds->hinges + folds->waiting; at += SIMD_WIDTH) {
        const simd3 from = simd_gather(folds->points, 1, &at->from, 4).xyz,
                    to = simd_gather(folds->points, 1, &at->to, 4).xyz;
        const face_shapes first = shapes_of(from, to, simd_gather(folds->points, 1, &at->apex, 4).xyz);
        const face_shapes second = shapes_of(from, simd_gather(folds->points, 1, &at->third, 4).xyz, to);
        const simd cosine = cosines(first.normal, second.normal);
        const simd_int steep = cosine < STEEP_COSINE;
        if (!simd_bits(steep))
            continue;
        folds->counts.steep += __builtin_popcount(simd_bits(steep));
        folds->counts.shut += __builtin_popcount(simd_bits(cosine < SHUT_COSINE));
        folds->counts.folded += __builtin_popcount(simd_bits(cosine < FOLDED_COSINE));
        folds->counts.steep_cost +=
            STEEP_SHARE *
            simd_sum(simd_keep(steep, simd_min(turning_cost(&first), turning_cost(&second))))[0];
    }
}

enum { FIRST_ENDS = 0x5555, SECOND_ENDS = 0xaaaa, BOTH_ENDS = 0xffff };

/* A bit for each end of eight spokes that is one of two points, in a face that has not both. */
SIMD_INLINE unsigned find_ends(const spoke *spokes, uint32_t count, local_index point, local_index alias)
{
    const simd_int low = (simd_int)simd_load(spokes), high = (simd_int)simd_load(spokes + SIMD_WIDTH / 2);
    const unsigned met = simd_bits((low == (int32_t)point) | (low == (int32_t)alias)) |
                         simd_bits((high == (int32_t)point) | (high == (int32_t)alias)) << SIMD_WIDTH;
    return met & ~(3 * (met & met >> 1 & FIRST_ENDS)) &
           ((1u << 2 * (count < SIMD_WIDTH ? count : SIMD_WIDTH)) - 1);
}

/* Adds a hinge for each other face among `spokes` that has `point`, or `alias`, which has merged with it, at
 * one of `ends`. There is nearly always one, so the first is added without a branch. */
SIMD_INLINE void search_spokes(const patch *patch, const spoke *spokes, uint32_t count, hinge hinge,
                               local_index point, local_index alias, unsigned ends, hinge_list *found)
{
    for (uint32_t first = 0; first < count; first += SIMD_WIDTH) {
        uint32_t waiting = found->waiting;
        unsigned met = find_ends(spokes + first, count - first, point, alias) & ends;
        do {
            hinge.third = current_point(patch, (&spokes[first].next)[__builtin_ctz(met | !met) ^ 1]);
            found->hinges[waiting] = hinge;
            waiting += (met != 0) & (hinge.third != hinge.apex) & (hinge.third != hinge.to) &
                       (hinge.third != hinge.from);
        } while (met &= met - 1);
        found->waiting = waiting;
        if (waiting >= HINGE_BATCH) {
            count_hinges(found);
            found->waiting = 0;
            found->suspects = NO_EDGES;
        }
    }
}

/* Either end's fan has the faces on an edge, but a merged end has two fans. If the surface is regular there,
 * the other face runs the other way. */
SIMD_INLINE void search_beyond_link(const patch *patch, hinge hinge, hinge_list *found)
{
    const point_flags from_flags = patch->flags[hinge.from], to_flags = patch->flags[hinge.to];
    const uint32_t is_turned = -(uint32_t)((from_flags & POINT_USED) != 0), both = hinge.from ^ hinge.to;
    const local_index centre = hinge.from ^ (both & is_turned), other = centre ^ both,
                      is_merged = -(uint32_t)(((from_flags | to_flags) & POINT_USED) != 0),
                      alias = other ^ ((other ^ patch->partners[other]) & is_merged);
    const unsigned ends =
        from_flags & to_flags & POINT_MISORIENTED ? BOTH_ENDS : SECOND_ENDS ^ (BOTH_ENDS & is_turned);
    for (local_index point = centre;; point = patch->partners[point]) {
        if (fan_size(patch, point) <= MOST_SEARCHED)
            search_spokes(patch, fan_of(patch, point), fan_size(patch, point), hinge, other, alias, ends,
                          found);
        if (point != centre || !(from_flags & to_flags & POINT_USED))
            return;
    }
}

/* Lists the faces that have three current points, by those points. */
SIMD_INLINE uint32_t list_faces(const patch *patch, local_index point, spoke *faces)
{
    const local_index self = current_point(patch, point);
    uint32_t count = 0;
    for (const spoke *at = fan_of(patch, point); at < fan_of(patch, point + 1); at++) {
        const spoke face = faces[count] =
            (spoke){current_point(patch, at->next), current_point(patch, at->previous)};
        count += (face.next != face.previous) & (face.next != self) & (face.previous != self);
    }
    return count;
}

/* The edges of the faces around `centre`, but for the link edges at `other`, which are that point's spokes.
 * Only the lower of the two counts their common edge. */
static void count_around(const patch *patch, local_index centre, const spoke *faces, uint32_t count,
                         local_index other, suspects suspects, hinge_list *found)
{
    const struct patch own = {.points = patch->points, /* which writes to `found` cannot change */
                              .flags = patch->flags,
                              .partners = patch->partners,
                              .fan_start = patch->fan_start,
                              .spokes = patch->spokes};
    for (const spoke *face = faces; suspects == ALL_EDGES && face < faces + count; face++)
        if (face->next != other || centre < other)
            search_spokes(&own, faces, count, (hinge){centre, face->next, face->previous, 0}, face->next,
                          face->next, own.flags[face->next] & POINT_MISORIENTED ? BOTH_ENDS : SECOND_ENDS,
                          found);
    for (const spoke *face = faces; face < faces + count; face++)
        if (!spoke_holds(*face, other) &&
            (suspects != SHARP_LINK_EDGES ||
             (point_name(&own, face->next) | point_name(&own, face->previous)) & NAME_SHARP))
            search_beyond_link(&own, (hinge){face->next, face->previous, centre, 0}, found);
}

static void count_folds(const patch *patch, edge edge, bool merged, suspects suspects, hinge_list *found)
{
    found->points = patch->points;
    found->counts = (fold_counts){0};
    found->suspects = suspects;
    found->waiting = 0;
    spoke faces[2 * MAX_FAN + SIMD_WIDTH];
    const uint32_t at_a = list_faces(patch, edge.a, faces),
                   at_b = edge.b != edge.a ? list_faces(patch, edge.b, faces + at_a) : 0;
    count_around(patch, edge.a, faces, merged ? at_a + at_b : at_a, merged ? NO_INDEX : edge.b, suspects,
                 found);
    if (!merged)
        count_around(patch, edge.b, faces + at_a, at_b, edge.a, suspects, found);
    count_hinges(found);
}

folding SIMD_NAME(test_folding)(patch *patch, edge edge, float4 place, fold_memo *memo)
{
    bool gentle = true;
    const bool was_sharp = has_sharp_end(patch, edge);
    const float cost = cost_of_faces(patch, edge.a, edge.b, place, &gentle) +
                       (edge.b != edge.a ? cost_of_faces(patch, edge.b, edge.a, place, &gentle) : 0);
    if (!(cost < INFINITY))
        return (folding){INFINITY, gentle};
    const bool is_misoriented = (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_MISORIENTED;
    const suspects suspects = gentle && !was_sharp        ? SHARP_LINK_EDGES
                              : gentle && !is_misoriented ? LINK_EDGES
                                                          : ALL_EDGES;
    const float4 old_a = patch->points[edge.a], old_b = patch->points[edge.b];
    patch->points[edge.a] = patch->points[edge.b] = named(place, point_name(patch, edge.a));
    if (memo->after.suspects >= suspects) {
        memo->after.counts = (fold_counts){0};
        count_hinges(&memo->after);
    } else {
        count_folds(patch, edge, true, suspects, &memo->after);
    }
    patch->points[edge.a] = old_a;
    patch->points[edge.b] = old_b;
    const fold_counts after = memo->after.counts, *before = &memo->before;
    if (!after.steep)
        return (folding){cost, gentle};
    if (!memo->has_before) {
        hinge_list listed;
        count_folds(patch, edge, false, ALL_EDGES, &listed);
        memo->before = listed.counts;
        memo->has_before = true;
    }
    if (after.shut > before->shut || after.folded > before->folded)
        return (folding){INFINITY, gentle};
    return (folding){after.steep > before->steep ? cost + after.steep_cost : cost, gentle};
}

bool SIMD_NAME(may_have_crease)(const patch *patch, local_index point)
{
    if (fan_size(patch, point) > SIMD_WIDTH)
        return true;
    const fan_lanes faces = load_fan_lanes(patch, point, 0);
    const simd3 normal = shapes_of(simd3_of(patch->points[point]), faces.next.xyz, faces.previous.xyz).normal;
    const simd squared = simd3_dot(normal, normal);
    const simd3 unit = simd3_keep(faces.live & (squared > 0), simd3_scale(normal, 1 / simd_sqrt(squared)));
    simd least = simd_of(0);
#pragma GCC unroll 4
    for (int turn = 1; turn <= SIMD_WIDTH / 2; turn++) {
        const simd_int other = LANE_NUMBERS + turn;
        least =
            simd_min(least, simd3_dot(unit, (simd3){simd_permute(unit.x, other), simd_permute(unit.y, other),
                                                    simd_permute(unit.z, other)}));
    }
    return simd_bits(least < patch->crease_cosine + 0.001f);
}
