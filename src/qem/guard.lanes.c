/* After Klein, Liebich and Strasser, "Mesh reduction with error control", 1996. */
#include "qem/guard.h"
#include "mesh/pages.h"
#include "qem/costs.h"
#include "qem/merged_fan.h"
#include "qem/triple.h"

/* Shares of the squared leeway. Where the witnesses and the quadrics' estimate are both this near, the new
 * edges need no tracing. */
static const float AMPLE_FOR_WITNESSES = 0.1f, AMPLE_FOR_ESTIMATE = 0.004f;

/* The faces that a collapse leaves. */
typedef struct new_fan {
    uint32_t count;
    spoke spokes[MERGED_FAN_CAPACITY];
    local_index faces[MERGED_FAN_CAPACITY];
    flat_triangles flat[2 * MAX_FAN / LANES];
} new_fan;

/* Also lists the witnesses of all the faces that change. */
LANES_INLINE void gather_fan(guard *guard, const patch *patch, edge edge, new_fan *fan)
{
    uint32_t moving = 0;
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a;
        for (const spoke *at = fan_of(patch, point); at < fan_of(patch, point + 1); at++) {
            const bool listed = end && ((at->next == edge.a) | (at->previous == edge.a));
            for (local_index witness = listed ? NO_INDEX : guard->first_at_face[spoke_face(patch, at)];
                 witness != NO_INDEX; witness = guard->next_witness[witness])
                guard->moving[moving++] = witness;
        }
    }
    fan->count = list_merged_fan(patch, edge, fan->spokes, fan->faces);
    guard->moving_count = moving;
    uint8_t strikes = 0;
    for (uint32_t i = 0; i < moving; i++)
        strikes = guard->strikes[guard->moving[i]] > strikes ? guard->strikes[guard->moving[i]] : strikes;
    guard->squared_leeway = guard_squared_leeway(guard, strikes);
}

/* A squared distance with a small number in its lowest bits, so that the least of them names itself. */
LANES_INLINE lanes numbered(lanes squared, uint32_t first)
{
    return (lanes)(((int_lanes)(squared + FLT_MIN) & ~0xff) | (LANE_NUMBERS + (int32_t)first));
}

/* The largest squared distance of a witness from the new faces, or any that exceeds the leeway. */
LANES_INLINE float move_witnesses(guard *guard, const new_fan *fan, quad place)
{
    lanes farthest = {0};
    for (uint32_t i = 0; i < guard->moving_count; i++) {
        const lanes3 at = lanes3_sub(lanes3_of(guard->old.points[guard->moving[i]]), lanes3_of(place));
        lanes best = lanes_of(FLT_MAX);
        for (uint32_t first = 0; first < fan->count; first += LANES) {
            const flat_triangles *flat = &fan->flat[first / LANES];
            best = lanes_min(numbered(flat_distance_squared(flat, flat_coordinates(flat, at)), first), best);
        }
        best = lanes_least(best);
        farthest = lanes_max(farthest, best);
        guard->moving_to[i] = fan->faces[((int_lanes)best)[0] & (2 * MAX_FAN - 1)];
        if (i % 8 == 7 && farthest[0] > guard->squared_leeway)
            break;
    }
    return farthest[0];
}

/* The old face nearest to the new point, as a spoke of one of its corners. */
typedef struct footing {
    float squared;
    local_index centre;
    uint32_t spoke;
} footing;

LANES_INLINE void look_around(const old_surface *old, local_index centre, quad place, footing *best)
{
    const uint32_t start = old->fan_start[centre], size = old->fan_start[centre + 1] - start;
    for (uint32_t first = 0; first < size && first < MAX_FAN; first += LANES) {
        const flat_triangles flat =
            flatten(old->points, old->spokes + start + first, old->points[centre], place);
        const lanes squared =
            numbered(flat_distance_squared(&flat, (lanes3){flat.x.w, flat.y.w, flat.z.w}), first);
        const lanes least =
            lanes_least(lanes_select(LANE_NUMBERS < (int32_t)(size - first), squared, lanes_of(FLT_MAX)));
        if (least[0] < best->squared)
            *best = (footing){least[0], centre, start + ((uint32_t)((int_lanes)least)[0] & 0xff)};
    }
}

/* Starts at the nearest witness, and while the face found is too far, moves on to that face's other corners.
 */
LANES_INLINE footing find_footing(const guard *guard, quad place)
{
    const old_surface *old = &guard->old;
    uint64_t nearest = UINT64_MAX; /* a squared distance's bits, then the witness */
    for (uint32_t i = 0; i < guard->moving_count; i++) {
        const triple gap = triple_between(place, old->points[guard->moving[i]]);
        const attribute_word squared = {.real = triple_dot(gap, gap)};
        const uint64_t key = (uint64_t)squared.label << 32 | guard->moving[i];
        nearest = key < nearest ? key : nearest;
    }
    footing best = {.squared = FLT_MAX};
    if (guard->moving_count)
        look_around(old, (local_index)nearest, place, &best);
    for (float before = FLT_MAX; best.squared > guard->squared_leeway && best.squared < 0.99f * before;) {
        const spoke face = old->spokes[best.spoke];
        before = best.squared;
        look_around(old, face.next, place, &best);
        look_around(old, face.previous, place, &best);
    }
    return best;
}

/* An old face relative to the new point, and a point inside it that is about the nearest. */
typedef struct start {
    quad corners[3], foot;
    uint32_t numbers[3];
} start;

LANES_INLINE start start_from(const old_surface *old, footing footing, quad place)
{
    const spoke face = old->spokes[footing.spoke];
    const local_index points[3] = {footing.centre, face.next, face.previous};
    start start;
    for (uint32_t i = 0; i < 3; i++) {
        start.corners[i] = named(old->points[points[i]], 0) - named(place, 0);
        start.numbers[i] = turned_corner(old->spoke_corners[footing.spoke], i);
    }
    const quad *at = start.corners, normal = quad_cross(at[1] - at[0], at[2] - at[0]);
    const float least = 1e-3f * triple_dot(triple_of(normal), triple_of(normal)) + FLT_MIN;
    float total = 0;
    start.foot = (quad){0};
    for (uint32_t i = 0; i < 3; i++) {
        const float share =
            triple_dot(triple_of(quad_cross(at[(i + 1) % 3], at[(i + 2) % 3])), triple_of(normal));
        const float weight = share > least ? share : least;
        start.foot += weight * at[i];
        total += weight;
    }
    start.foot /= total;
    return start;
}

/* Steps along a new edge from the share `along` to its end, each time as far as the leeway has room for. */
static bool stays_near_by_search(const guard *guard, quad place, quad end, float along)
{
    enum { MOST_STEPS = 256 };
    const float leeway = sqrtf(guard->squared_leeway),
                length = sqrtf(triple_dot(triple_of(end), triple_of(end)));
    while (along < 1) {
        const quad at = place + end * along;
        float distance = INFINITY;
        nearest_lower(&guard->old.nearest, (double[3]){at[0], at[1], at[2]}, 0, 1, &distance);
        if (distance > leeway)
            return false;
        along += fmaxf((1.1f * leeway - distance) / length, 1.0f / MOST_STEPS);
    }
    return true;
}

/* Eight new edges, from the origin to `end`, each followed along the line in which a plane through it cuts
 * the old surface. One that leaves the surface at a border, as over a bay or a hole, goes on by searching. */
LANES_INLINE bool traces_stay_near(const guard *guard, const start *start, quad place, lanes3 end, lanes3 up,
                                   int_lanes live)
{
    enum { MOST_STEPS = 256 };
    const lanes3 foot = lanes3_of(start->foot), leftward = lanes3_cross(up, lanes3_sub(end, foot));
    lanes3 right = foot, left = foot;
    lanes right_side = {0}, left_side = {0}, sides[3];
    int_lanes corner = {0}, tracing = {0};
    for (int i = 0; i < 3; i++)
        sides[i] = lanes3_dot(leftward, lanes3_of(start->corners[i] - start->foot));
    for (int i = 0; i < 3; i++) {
        const int next = (i + 1) % 3, previous = (i + 2) % 3;
        const int_lanes ahead = (sides[next] <= 0) & (sides[previous] > 0);
        right = lanes3_select(ahead, lanes3_of(start->corners[next]), right);
        left = lanes3_select(ahead, lanes3_of(start->corners[previous]), left);
        right_side = lanes_select(ahead, sides[next], right_side);
        left_side = lanes_select(ahead, sides[previous], left_side);
        corner |= ahead & (int32_t)start->numbers[i];
        tracing |= ahead;
    }
    lanes left_at = lanes_keep(tracing, lanes_of(1)); /* the share of the edge that was traced */
    const lanes inverse = 1 / (lanes3_dot(end, end) + FLT_MIN), leeway = lanes_of(guard->squared_leeway);
    for (int step = 0; step < MOST_STEPS; step++) {
        const lanes3 at = lanes3_fma(lanes3_sub(left, right), right_side / (right_side - left_side), right);
        const lanes along = lanes3_dot(at, end) * inverse;
        const lanes3 to_end = lanes3_sub(at, end), gap = lanes3_fma(end, -lanes_max(along, lanes_of(0)), at);
        tracing &= (along < 0.999f) & (lanes3_dot(to_end, to_end) > leeway);
        if (lanes_bits(tracing & (lanes3_dot(gap, gap) > leeway)))
            return false;
        if (!lanes_bits(tracing))
            break;
        uint32_t corners[LANES];
        lanes_store(corners, (lanes)corner);
        const lanes4 beyond = lanes_gather(guard->old.beyond, 1, corners, 1);
        const lanes3 point = lanes3_sub(beyond.xyz, lanes3_of(place));
        const lanes side = lanes3_dot(leftward, lanes3_sub(point, foot));
        const int_lanes on_left = side > 0, far_corner = (int_lanes)beyond.w,
                        turned = (far_corner & 3) + 2 + on_left;
        right = lanes3_select(on_left, right, point), right_side = lanes_select(on_left, right_side, side);
        left = lanes3_select(on_left, point, left), left_side = lanes_select(on_left, side, left_side);
        left_at = lanes_select(tracing & (far_corner < 0), lanes_max(along, lanes_of(0)), left_at);
        tracing &= far_corner >= 0;
        corner = ((far_corner & ~3) + turned - ((turned > 2) & 3)) & (far_corner >= 0);
    }
    for (unsigned lost = guard->old.nearest.face_count ? lanes_bits(live & (left_at < 1)) : 0; lost;
         lost &= lost - 1) {
        const int lane = __builtin_ctz(lost);
        if (!stays_near_by_search(guard, place, (quad){end.x[lane], end.y[lane], end.z[lane]}, left_at[lane]))
            return false;
    }
    return true;
}

/* Each edge's plane halves the angle between its two faces, so that on a crease it lies in neither. */
LANES_INLINE bool edges_stay_near(guard *guard, const patch *patch, const new_fan *fan, const start *start,
                                  quad place)
{
    quad normals[2 * MAX_FAN];
    uint32_t mates[2 * MAX_FAN + LANES];
    for (uint32_t first = 0; first < fan->count; first += LANES)
        lanes_to_quads(fan->flat[first / LANES].z, normals + first);
    for (uint32_t i = 0; i < fan->count; i++)
        guard->arrivals[current_point(patch, fan->spokes[i].previous)] = (uint8_t)i;
    for (uint32_t i = 0; i < round_up(fan->count, LANES); i++) {
        const local_index next = current_point(patch, fan->spokes[i].next), mate = guard->arrivals[next];
        mates[i] = mate < fan->count && current_point(patch, fan->spokes[mate].previous) == next ? mate : i;
    }
    for (uint32_t first = 0; first < fan->count; first += LANES) {
        const lanes3 end =
            lanes3_sub(lanes_gather(patch->points, 1, &fan->spokes[first].next, 2).xyz, lanes3_of(place));
        const lanes3 up =
            lanes3_add(fan->flat[first / LANES].z.xyz, lanes_gather(normals, 1, mates + first, 1).xyz);
        if (!traces_stay_near(guard, start, place, end, up, LANE_NUMBERS < (int32_t)(fan->count - first)))
            return false;
    }
    return true;
}

/* An open fan has one edge more than faces, which none of them leaves by. */
static bool last_edge_stays_near(const guard *guard, const patch *patch, const new_fan *fan, quad place)
{
    for (uint32_t i = 0; i < fan->count && guard->old.nearest.face_count; i++) {
        const local_index end = current_point(patch, fan->spokes[i].previous);
        bool traced = false;
        for (uint32_t other = 0; other < fan->count; other++)
            traced |= current_point(patch, fan->spokes[other].next) == end;
        if (!traced && !stays_near_by_search(guard, place, named(patch->points[end], 0) - place, 0))
            return false;
    }
    return true;
}

bool LANES_NAME(guard_allows)(guard *guard, const patch *patch, edge edge, quad place)
{
    new_fan fan;
    gather_fan(guard, patch, edge, &fan);
    if (!fan.count)
        return false;
    for (uint32_t first = 0; first < fan.count; first += LANES)
        fan.flat[first / LANES] = flatten(patch->points, fan.spokes + first, place, place);
    const float farthest = move_witnesses(guard, &fan, place);
    if (farthest > guard->squared_leeway)
        return false;
    const bool at_border = (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_OPEN;
    if (!at_border && farthest < AMPLE_FOR_WITNESSES * guard->squared_leeway &&
        !estimate_exceeds(patch, edge, place, AMPLE_FOR_ESTIMATE * guard->squared_leeway))
        return true;
    const footing footing = find_footing(guard, place);
    if (footing.squared > guard->squared_leeway)
        return false;
    const start start = start_from(&guard->old, footing, place);
    return edges_stay_near(guard, patch, &fan, &start, place) &&
           (!at_border || last_edge_stays_near(guard, patch, &fan, place));
}
