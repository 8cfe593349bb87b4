#include "qem/folds.h"
#include "qem/fan_lanes.h"
#include "qem/float3.h"

/* A face may turn by 84 degrees at no cost. On four scans 60 and 90 degrees do as well. */
static const float LEAST_TURN = 0.1f;
/* 22 degrees. Each face on a link edge turns about it at most once a pass, so two such turns cannot shut an
 * edge that was not acute. */
static const float SLIGHT_TURN = 0.927f;
/* Of the cost of turning a face over. It is small, since real knife edges are steep too. On four scans 0.01
 * and 1 do as well. */
static const float STEEP_SHARE = 0.1f;

/* Faces of a neighbour's fan. Searching a huge one for each collapse beside it would be quadratic. */
enum { MOST_SEARCHED = 4 * MAX_FAN };

/* Eight faces around a point, by the names of their other corners. */
typedef struct face_block {
    simd_int next, previous, live;
    simd3 normal;
    simd squared, size; /* the normal's squared length, and the sum of the two spokes' */
} face_block;

SIMD_INLINE face_block block_of(fan_lanes faces, float4 centre)
{
    const simd3 u = simd3_sub(faces.next.xyz, simd3_of(centre)),
                v = simd3_sub(faces.previous.xyz, simd3_of(centre)), normal = simd3_cross(u, v);
    return (face_block){(simd_int)faces.next.w,    (simd_int)faces.previous.w,       faces.live, normal,
                        simd3_dot(normal, normal), simd3_dot(u, u) + simd3_dot(v, v)};
}

/* 0 where there is no length. */
SIMD_INLINE simd inverse_root(simd squared)
{
    return simd_keep(squared > 0, 1 / simd_sqrt(squared));
}

SIMD_INLINE simd3 unit_normals(const face_block *faces)
{
    return simd3_scale(faces->normal, inverse_root(faces->squared));
}

/* Turning a face over costs about as much as moving it by a third of its length. A hundredth of that changes
 * the mean error of scans by under 1%; refusing instead doubled the error of a folded sheet. */
SIMD_INLINE simd turning_cost(const face_block *faces)
{
    return 0.1f * faces->squared * faces->size;
}

/* The faces around one point, or around both ends of an edge, and those whose edges may be steep. */
typedef struct tested_fan {
    face_block faces;
    simd3 unit; /* set by count_folds */
    unsigned at_spokes, at_link;
} tested_fan;

enum { FAN_BLOCKS = MAX_FAN / SIMD_WIDTH };

/* Counts the edges between one face and those of `others` that run `along` with it or `against` it. Gives
 * whether any is acute. */
SIMD_INLINE bool count_hinges(const tested_fan *own, int lane, const face_block *others, simd_int along,
                              simd_int against, fold_counts *counts)
{
    const simd dot = simd3_dot(others->normal, (simd3){simd_of(own->unit.x[lane]), simd_of(own->unit.y[lane]),
                                                       simd_of(own->unit.z[lane])}),
               facing = simd_select(along, -dot, dot);
    const simd_int acute = (along | against) & others->live &
                           (facing * simd_abs(facing) < -ACUTE_COSINE * ACUTE_COSINE * others->squared);
    if (!simd_bits(acute))
        return false;
    const simd cosine = simd_keep(acute, facing * inverse_root(others->squared));
    const simd_int steep = cosine < STEEP_COSINE;
    counts->steep += __builtin_popcount(simd_bits(steep));
    counts->shut += __builtin_popcount(simd_bits(cosine < SHUT_COSINE));
    counts->folded += __builtin_popcount(simd_bits(cosine < FOLDED_COSINE));
    const simd costs = simd_min(turning_cost(others), simd_of(turning_cost(&own->faces)[lane]));
    counts->steep_cost += STEEP_SHARE * simd_sum(simd_keep(steep, costs))[0];
    return true;
}

/* The face's two edges at the centre. It then leaves the fan, so that no edge counts twice. Faces on the same
 * three points have no edge between them. */
SIMD_INLINE bool count_at_spokes(tested_fan *blocks, uint32_t count, tested_fan *own, int lane,
                                 fold_counts *counts)
{
    const int32_t next = own->faces.next[lane], previous = own->faces.previous[lane];
    bool is_acute = false;
    for (const tested_fan *at = blocks; at < blocks + count; at++)
        is_acute |=
            count_hinges(own, lane, &at->faces, (at->faces.next == next) ^ (at->faces.previous == previous),
                         (at->faces.previous == next) ^ (at->faces.next == previous), counts);
    own->faces.live &= LANE_NUMBERS != lane;
    return is_acute;
}

/* Either end's fan has the faces on the link edge, but a merged end has two fans. */
SIMD_INLINE bool count_at_link(const patch *patch, edge edge, const tested_fan *own, int lane,
                               fold_counts *counts)
{
    const uint32_t next = (uint32_t)own->faces.next[lane], previous = (uint32_t)own->faces.previous[lane];
    const local_index from = next & ~NAME_FLAGS, to = previous & ~NAME_FLAGS;
    const bool is_turned = fan_size(patch, to) + (patch->flags[to] & POINT_USED) <
                           fan_size(patch, from) + (patch->flags[from] & POINT_USED);
    const local_index centre = is_turned ? to : from;
    const int32_t end = (int32_t)(is_turned ? next : previous), a = (int32_t)point_name(patch, edge.a),
                  b = (int32_t)point_name(patch, edge.b);
    bool is_acute = false;
    for (local_index point = centre;; point = patch->partners[point]) {
        const uint32_t size = fan_size(patch, point) <= MOST_SEARCHED ? fan_size(patch, point) : 0;
        for (uint32_t first = 0; first < size; first += SIMD_WIDTH) {
            const face_block faces = block_of(load_fan_lanes(patch, point, first), patch->points[point]);
            const simd_int leaving = faces.next == end, third = faces.next ^ faces.previous ^ end,
                           beyond = (leaving | (faces.previous == end)) & (third != a) & (third != b),
                           along = beyond & (leaving ^ -(int32_t)is_turned);
            is_acute |= count_hinges(own, lane, &faces, along, beyond, counts);
        }
        if (point != centre || !(patch->flags[centre] & POINT_USED))
            return is_acute;
    }
}

/* Counts the edges of the faces that are marked, and notes those that have an acute one. */
static void count_folds(const patch *patch, edge edge, tested_fan *blocks, uint32_t count,
                        fold_counts *counts, acute_faces *acute)
{
    for (tested_fan *at = blocks; at < blocks + count; at++) {
        unsigned found = 0;
        at->unit = unit_normals(&at->faces);
        for (unsigned left = at->at_link; left; left &= left - 1)
            found |= count_at_link(patch, edge, at, __builtin_ctz(left), counts) ? left & -left : 0;
        for (unsigned left = at->at_spokes; left; left &= left - 1)
            found |= count_at_spokes(blocks, count, at, __builtin_ctz(left), counts) ? left & -left : 0;
        acute->blocks[at - blocks] = (uint8_t)found;
        acute->any |= found;
    }
}

SIMD_INLINE simd_int has_acute_link(const face_block *faces)
{
    return (faces->next & faces->previous & NAME_ACUTE) != 0;
}

static fold_counts count_folds_before(const patch *patch, edge edge)
{
    fold_counts counts = {0};
    for (int end = 0; end < 1 + (edge.a != edge.b); end++) {
        const local_index point = end ? edge.b : edge.a, other = end ? edge.a : edge.b;
        const int32_t name = (int32_t)point_name(patch, other);
        tested_fan blocks[FAN_BLOCKS], *at = blocks;
        for (uint32_t first = 0; first < fan_size(patch, point); first += SIMD_WIDTH, at++) {
            const fan_lanes lanes = load_fan_lanes(patch, point, first);
            face_block *faces = &at->faces;
            *faces = block_of(lanes, patch->points[point]);
            at->at_spokes = simd_bits(faces->live);
            at->at_link = simd_bits(faces->live & ~holding(lanes, (uint32_t)name) & has_acute_link(faces));
            if (end) { /* the first end has counted the edge itself, so here it gets names that match none */
                const simd_int unique = ~(LANE_NUMBERS + (int32_t)first);
                faces->next = (simd_int)simd_select(faces->next == name, (simd)unique, (simd)faces->next);
                faces->previous =
                    (simd_int)simd_select(faces->previous == name, (simd)unique, (simd)faces->previous);
            }
        }
        count_folds(patch, edge, blocks, (uint32_t)(at - blocks), &counts, &(acute_faces){0});
    }
    return counts;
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

/* Whether two vectors, with this dot product and this product of their squared lengths, are within an angle.
 */
SIMD_INLINE simd_int is_within(simd dot, simd squares, float cosine)
{
    return dot * simd_abs(dot) > cosine * cosine * squares;
}

/* The rare part of moving eight faces: INFINITY if one is lost, or else the cost of turning them over. */
static float cost_of_faces(const patch *patch, const spoke *spokes, bool centre_is_locked,
                           const face_block *was, const face_block *is, float4 axis)
{
    const simd was_fullness = simd_keep(was->size > 0, was->squared / (was->size * was->size)),
               least = simd_clamp(was_fullness / 16, simd_of(FLAT_FULLNESS), simd_of(THIN_FULLNESS));
    const simd_int had_area = is->live & (was_fullness > FLAT_FULLNESS);
    const simd3 unit = unit_normals(is), old_unit = unit_normals(was),
                up = simd3_of(axis / (float3_length(axis) + 0x1p-100f));
    const simd turn = simd3_dot(old_unit, unit), with_axis = simd3_dot(unit, up);
    const simd_int turns_away =
        had_area & (with_axis < 0.5f) &
        ((turn < 0.95f) | (with_axis < simd_min(simd3_dot(old_unit, up), simd_of(0))));
    if (simd_bits(had_area & (is->squared <= least * is->size * is->size)) ||
        has_locked_edge(patch, spokes, simd_bits(turns_away), centre_is_locked))
        return INFINITY;
    return simd_sum(simd_keep(had_area & (turn < LEAST_TURN), turning_cost(is)))[0];
}

/* Moves eight faces of `point` to `place`, and gives what that costs. `axis` is their mean normal. */
SIMD_INLINE float move_faces(const patch *patch, local_index point, local_index other, uint32_t first,
                             float4 place, float4 axis, tested_fan *moved)
{
    fan_lanes faces = load_fan_lanes(patch, point, first);
    faces.live &= ~holding(faces, point_name(patch, other));
    const face_block was = block_of(faces, patch->points[point]), is = moved->faces = block_of(faces, place);
    const float4 facing = patch->facing;
    if ((facing[0] != 0 || facing[1] != 0 || facing[2] != 0) &&
        simd_bits(is.live & (loses_facing(facing[0], was.normal.x, is.normal.x, is.size) |
                             loses_facing(facing[1], was.normal.y, is.normal.y, is.size) |
                             loses_facing(facing[2], was.normal.z, is.normal.z, is.size))))
        return INFINITY;
    const simd turn = simd3_dot(was.normal, is.normal), squares = was.squared * is.squared;
    moved->at_spokes = simd_bits(is.live & ~is_within(simd3_dot(is.normal, simd3_of(axis)),
                                                      is.squared * float3_dot(axis, axis), 0.5f));
    moved->at_link = simd_bits(is.live & (~is_within(turn, squares, SLIGHT_TURN) | has_acute_link(&is) |
                                          (was.squared <= FLAT_FULLNESS * was.size * was.size)));
    const bool is_locked = (patch->flags[point] | patch->flags[other]) & POINT_LOCKED;
    const simd_int may_cost =
        ~is_within(turn, squares, LEAST_TURN) | (is.squared <= THIN_FULLNESS * is.size * is.size);
    const spoke *spokes = fan_of(patch, point) + first;
    if (!simd_bits(is.live & may_cost) && !has_locked_edge(patch, spokes, moved->at_spokes, is_locked))
        return 0;
    const face_block copy = was; /* so that the usual case keeps it in registers */
    return cost_of_faces(patch, spokes, is_locked, &copy, &moved->faces, axis);
}

folding SIMD_NAME(test_folding)(const patch *patch, edge edge, float4 place, fold_memo *memo,
                                acute_faces *acute)
{
    const float4 axis = float3_of(patch->quadrics[edge.a].normal + patch->quadrics[edge.b].normal);
    tested_fan blocks[2 * FAN_BLOCKS];
    uint32_t count = 0;
    folding result = {0, .gentle = true};
    for (int end = 0; end < 1 + (edge.a != edge.b); end++) {
        const local_index point = end ? edge.b : edge.a, other = end ? edge.a : edge.b;
        for (uint32_t first = 0; first < fan_size(patch, point); first += SIMD_WIDTH, count++) {
            result.cost += move_faces(patch, point, other, first, place, axis, &blocks[count]);
            if (!(result.cost < INFINITY))
                return result;
            result.gentle &= !blocks[count].at_spokes;
        }
    }
    /* Faces within the cone cannot be acute to each other, nor steep to those beyond a link edge, unless that
     * or the centre has a sharp end. Between unlike windings the cone says nothing. */
    const bool is_smooth = result.gentle && !has_sharp_end(patch, edge),
               is_misoriented = (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_MISORIENTED;
    unsigned suspects = 0;
    for (tested_fan *at = blocks; at < blocks + count; at++) {
        at->at_link &= is_smooth ? simd_bits(at->faces.next | at->faces.previous) : ~0u;
        at->at_spokes |= is_misoriented && !is_smooth ? simd_bits(at->faces.live) : 0;
        suspects |= at->at_link | at->at_spokes;
    }
    fold_counts after = {0};
    if (suspects)
        count_folds(patch, edge, blocks, count, &after, acute);
    if (!after.steep)
        return result;
    if (!memo->has_before)
        *memo = (fold_memo){count_folds_before(patch, edge), true};
    if (after.shut > memo->before.shut || after.folded > memo->before.folded)
        result.cost = INFINITY;
    else if (after.steep > memo->before.steep)
        result.cost += after.steep_cost;
    return result;
}

static void mark_point(patch *patch, local_index point, uint32_t marks)
{
    point = current_point(patch, point);
    const local_index partner = patch->flags[point] & POINT_USED ? patch->partners[point] : point;
    patch->points[point] = patch->points[partner] =
        named(patch->points[point], point_name(patch, point) | marks);
}

void SIMD_NAME(mark_acute_points)(patch *patch, edge edge, const acute_faces *acute)
{
    const uint8_t *block = acute->blocks;
    for (int end = 0; end < 1 + (edge.a != edge.b); end++) {
        const local_index point = end ? edge.b : edge.a;
        mark_point(patch, point, NAME_FLAGS);
        for (uint32_t first = 0; first < fan_size(patch, point); first += SIMD_WIDTH) {
            for (unsigned left = *block++; left; left &= left - 1) {
                const spoke face = fan_of(patch, point)[first + (uint32_t)__builtin_ctz(left)];
                mark_point(patch, face.next, NAME_FLAGS);
                mark_point(patch, face.previous, NAME_FLAGS);
            }
        }
    }
}

void SIMD_NAME(mark_ring_sharp)(patch *patch, edge edge)
{
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a;
        for (const spoke *face = fan_of(patch, point); face < fan_of(patch, point + 1); face++)
            mark_point(patch, face->next, NAME_SHARP);
    }
}
