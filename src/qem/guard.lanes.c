/* After Klein, Liebich and Strasser, "Mesh reduction with error control", 1996. */
#include "qem/guard.h"
#include "measure/flat_triangle.h"
#include "qem/triple.h"

/* The faces that a collapse leaves. */
typedef struct new_fan {
    uint32_t count;
    spoke spokes[2 * MAX_FAN + LANES];
    local_index faces[2 * MAX_FAN + LANES];
    flat_triangles flat[2 * MAX_FAN / LANES];
} new_fan;

/* Relative to `origin`, which keeps float accurate. */
LANES_INLINE flat_triangles flatten(const quad *points, const spoke *spokes, quad centre, quad origin)
{
    const lanes3 from = lanes3_of(origin);
    return flat_from_corners(lanes3_sub(lanes3_of(centre), from),
                             lanes3_sub(lanes_gather(points, 1, &spokes->next, 2).xyz, from),
                             lanes3_sub(lanes_gather(points, 1, &spokes->previous, 2).xyz, from));
}

/* Also lists the witnesses of all the faces that change. */
LANES_INLINE void gather_fan(guard *guard, const patch *patch, edge edge, new_fan *fan)
{
    uint32_t count = 0, moving = 0;
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a, other = end ? edge.a : edge.b;
        for (const spoke *at = fan_of(patch, point); at < fan_of(patch, point + 1); at++) {
            const bool shared = (at->next == other) | (at->previous == other);
            const local_index face = spoke_face(patch, at);
            fan->spokes[count] = *at;
            fan->faces[count] = face;
            count += !shared & (point_name(patch, at->next) != point_name(patch, at->previous));
            for (local_index witness = end && shared ? NO_INDEX : guard->first_at_face[face];
                 witness != NO_INDEX; witness = guard->next_witness[witness])
                guard->moving[moving++] = witness;
        }
    }
    for (uint32_t padding = count; padding < count + LANES; padding++)
        fan->spokes[padding] = fan->spokes[0], fan->faces[padding] = fan->faces[0];
    fan->count = count;
    guard->moving_count = moving;
}

static bool near_faces_of(const guard *guard, local_index witness, quad place)
{
    const uint32_t first = guard->fan_start[witness], size = guard->fan_start[witness + 1] - first;
    const quad centre = guard->witnesses[witness];
    for (uint32_t done = 0; done < size && done < MAX_FAN; done += LANES) {
        const flat_triangles flat = flatten(guard->witnesses, guard->spokes + first + done, centre, place);
        const lanes distances = flat_distance_squared(&flat, (lanes3){flat.x.w, flat.y.w, flat.z.w});
        if (lanes_bits((distances <= centre[3]) & (LANE_NUMBERS < (int32_t)(size - done))))
            return true;
    }
    return false;
}

/* The other direction: the new point against the old faces around the two nearest witnesses. */
LANES_INLINE bool near_old_surface(const guard *guard, quad place)
{
    uint64_t nearest = UINT64_MAX, second = UINT64_MAX; /* a squared distance's bits, then the witness */
    for (uint32_t i = 0; i < guard->moving_count; i++) {
        const triple gap = triple_between(place, guard->witnesses[guard->moving[i]]);
        const float square = triple_dot(gap, gap);
        uint32_t bits;
        memcpy(&bits, &square, sizeof bits);
        const uint64_t key = (uint64_t)bits << 32 | guard->moving[i], farther = key > nearest ? key : nearest;
        second = farther < second ? farther : second;
        nearest = key < nearest ? key : nearest;
    }
    return nearest == UINT64_MAX || near_faces_of(guard, (local_index)nearest, place) ||
           (second != UINT64_MAX && near_faces_of(guard, (local_index)second, place));
}

bool LANES_NAME(guard_allows)(guard *guard, const patch *patch, edge edge, quad place)
{
    new_fan fan;
    gather_fan(guard, patch, edge, &fan);
    if (!fan.count)
        return false;
    for (uint32_t first = 0; first < fan.count; first += LANES)
        fan.flat[first / LANES] = flatten(patch->points, fan.spokes + first, place, place);
    for (uint32_t i = 0; i < guard->moving_count; i++) {
        const quad witness = guard->witnesses[guard->moving[i]];
        const lanes3 at = lanes3_sub(lanes3_of(witness), lanes3_of(place));
        int_lanes best = LANE_NUMBERS | 0x7f000000; /* a squared distance, with the face in its lowest bits */
        for (uint32_t first = 0; first < fan.count; first += LANES) {
            const flat_triangles *flat = &fan.flat[first / LANES];
            const int_lanes distances =
                (int_lanes)(flat_distance_squared(flat, flat_coordinates(flat, at)) + FLT_MIN);
            best = (int_lanes)lanes_min((lanes)((distances & ~0xff) | (LANE_NUMBERS + (int32_t)first)),
                                        (lanes)best);
        }
        const lanes least = lanes_least((lanes)best);
        if (!(least[0] <= witness[3]))
            return false;
        guard->moving_to[i] = fan.faces[((int_lanes)least)[0] & 0xff];
    }
    return near_old_surface(guard, place);
}
