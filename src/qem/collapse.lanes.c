#include "qem/collapse.h"
#include "mesh/hash.h"
#include "qem/fan_lanes.h"
#include "qem/folds.h"
#include "qem/repaint.h"
#include "qem/topology.h"

/* What one look at both fans tells. */
typedef struct survey {
    int_lanes doubtful;
    int shared_faces, common_neighbours;
} survey;

LANES_INLINE int_lanes names_in_common(int_lanes a, int_lanes b)
{
    const int_lanes c = LANES_SHUFFLE(b, b, 4, 5, 6, 7, 0, 1, 2, 3);
    return (a == b) | (a == LANES_SHUFFLE(b, b, 1, 2, 3, 0, 5, 6, 7, 4)) |
           (a == LANES_SHUFFLE(b, b, 2, 3, 0, 1, 6, 7, 4, 5)) |
           (a == LANES_SHUFFLE(b, b, 3, 0, 1, 2, 7, 4, 5, 6)) | (a == c) |
           (a == LANES_SHUFFLE(c, c, 1, 2, 3, 0, 5, 6, 7, 4)) |
           (a == LANES_SHUFFLE(c, c, 2, 3, 0, 1, 6, 7, 4, 5)) |
           (a == LANES_SHUFFLE(c, c, 3, 0, 1, 2, 7, 4, 5, 6));
}

LANES_INLINE int_lanes holding(fan_lanes faces, uint32_t name)
{
    return faces.live &
           (((int_lanes)faces.next.w == (int32_t)name) | ((int_lanes)faces.previous.w == (int32_t)name));
}

LANES_INLINE survey survey_fans(const patch *patch, edge edge, quad place, uint32_t size_a, uint32_t size_b)
{
    const cone cone = cone_at(place, patch->quadrics[edge.a].normal + patch->quadrics[edge.b].normal);
    survey found = {0};
    int_lanes names[MAX_FAN / LANES];
    for (uint32_t first = 0; first < size_a; first += LANES) {
        const fan_lanes faces = fan_lanes_load(patch, edge.a, first);
        const int_lanes shared = holding(faces, point_name(patch, edge.b));
        found.shared_faces += __builtin_popcount(lanes_bits(shared));
        found.doubtful |= faces.live & ~shared & doubtful_faces(faces, cone);
        names[first / LANES] = (int_lanes)faces.next.w | ~faces.live;
    }
    for (uint32_t first = 0; first < size_b; first += LANES) {
        const fan_lanes faces = fan_lanes_load(patch, edge.b, first);
        found.doubtful |=
            faces.live & ~holding(faces, point_name(patch, edge.a)) & doubtful_faces(faces, cone);
        int_lanes common = {0};
        for (uint32_t other = 0; other < size_a; other += LANES)
            common |= names_in_common((int_lanes)faces.next.w, names[other / LANES]);
        found.common_neighbours += __builtin_popcount(lanes_bits(common & faces.live));
    }
    return found;
}

/* How many faces the collapse removes; 0 if it must not happen. */
LANES_INLINE uint32_t test_collapse(patch *patch, edge edge, quad place)
{
    const uint32_t size_a = fan_size(patch, edge.a), size_b = fan_size(patch, edge.b);
    if (size_a > MAX_FAN || size_b > MAX_FAN)
        return 0;
    const survey found = size_a <= LANES && size_b <= LANES ? survey_fans(patch, edge, place, LANES, LANES)
                                                            : survey_fans(patch, edge, place, size_a, size_b);
    const bool doubtful = lanes_bits(found.doubtful);
    uint32_t removed = 2;
    if ((patch->flags[edge.a] | patch->flags[edge.b]) & (POINT_LOCKED | POINT_IRREGULAR) ||
        found.shared_faces != 2)
        removed = faces_removed_soundly(patch, edge);
    else if (found.common_neighbours != 2 || (doubtful && is_on_tetrahedron(patch, edge)))
        return 0; /* a tetrahedron passes the count, but never the cone */
    return removed && doubtful && !moves_without_folding(patch, edge, place) ? 0 : removed;
}

LANES_INLINE void merge(patch *patch, edge edge, quad place)
{
    const uint32_t name = point_name(patch, edge.a) | (point_name(patch, edge.b) & NAME_SHARP);
    uint8_t *flags = patch->flags;
    patch->points[edge.a] = patch->points[edge.b] = named(place, name);
    patch->partners[edge.a] = edge.b;
    flags[edge.a] |= flags[edge.a] & POINT_LOCKED ? POINT_USED : flags[edge.b] | POINT_USED | POINT_MOVED;
    flags[edge.b] |= POINT_USED;
}

/* How many faces went. */
LANES_INLINE uint32_t try_collapse(patch *patch, edge edge, quad place, const walk *walk)
{
    if (patch->flags[edge.b] & POINT_LOCKED)
        edge = (struct edge){edge.b, edge.a};
    const uint32_t removed = test_collapse(patch, edge, place);
    if (!removed || removed > patch->face_count - walk->target_faces ||
        (walk->guard && !LANES_NAME(guard_allows)(walk->guard, patch, edge, place)) ||
        (patch->paint && !LANES_NAME(repaint)(patch, edge, place)))
        return 0;
    if (walk->guard)
        guard_follow(walk->guard, patch, edge);
    merge(patch, edge, place);
    patch->face_count -= removed;
    return removed;
}

LANES_INLINE uint64_t fingerprint(quad place)
{
    uint64_t halves[2];
    memcpy(halves, &place, sizeof halves);
    return hash_mix(halves[0] * 0x9e3779b97f4a7c15u ^ halves[1]);
}

refusals LANES_NAME(collapse_edges)(patch *patch, const candidates *candidates, const walk *walk)
{
    uint32_t failed = 0, too_far = 0;
    for (uint32_t i = 0;
         i < walk->count && i - failed < walk->quota && patch->face_count > walk->target_faces; i++) {
        const uint32_t chosen = walk->order[i];
        const edge edge = candidates->edges[chosen];
        if ((patch->flags[edge.a] | patch->flags[edge.b]) & POINT_USED)
            continue;
        const quad place = candidates->places[chosen];
        if (walk->most_squared > 0 && estimate_exceeds(patch, edge, place, walk->most_squared)) {
            failed++, too_far++;
            continue;
        }
        const uint64_t print = walk->failures ? fingerprint(place) : 0;
        uint32_t *failure = walk->failures ? &walk->failures[print & walk->failure_mask] : NULL;
        const uint32_t removed =
            failure && *failure == print >> 32 ? 0 : try_collapse(patch, edge, place, walk);
        if (!removed) {
            failed++;
            if (failure)
                *failure = (uint32_t)(print >> 32);
        } else if (walk->removed) {
            walk->removed[candidates->levels[chosen]] += removed;
        }
    }
    return (refusals){failed, too_far};
}
