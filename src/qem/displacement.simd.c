#include "qem/displacement.h"
#include "qem/fan_lanes.h"
#include "qem/float3.h"
#include <float.h>

enum { MOST_PROBES = 3 }; /* the merged point, and the middles of its two open edges */

/* Points, relative to the merged one, and their least squared distances from some faces. */
typedef struct probe_set {
    int count;
    float4 points[MOST_PROBES];
    simd squared[MOST_PROBES];
} probe_set;

SIMD_INLINE void add_probe(probe_set *probes, float4 point)
{
    probes->squared[probes->count] = simd_of(FLT_MAX);
    probes->points[probes->count++] = point;
}

SIMD_INLINE float distance_of(const probe_set *probes, int probe)
{
    return sqrtf(simd_least(probes->squared[probe])[0]);
}

/* From `at` to the segment from the origin to `along`. */
SIMD_INLINE simd segment_squared(simd3 at, simd3 along, simd per_squared_length)
{
    const simd share = simd_clamp(simd3_dot(at, along) * per_squared_length, simd_of(0), simd_of(1));
    const simd3 gap = simd3_fma(along, -share, at);
    return simd3_dot(gap, gap);
}

/* Measures eight faces around `centre`, and gives their areas. Each face meets only a few probes, so it is
 * not laid flat: that chain of roots and divisions took a third longer. A sliver is taken as its edges, since
 * its normal is mostly rounding. In a closed fan each face's last edge is the first of another. */
SIMD_INLINE simd measure_faces(fan_lanes faces, float4 centre, float4 origin, bool is_closed,
                               probe_set *probes)
{
    const simd tiny = simd_of(0x1p-100f);
    const simd3 u = simd3_sub(faces.next.xyz, simd3_of(centre)),
                v = simd3_sub(faces.previous.xyz, simd3_of(centre)), w = simd3_sub(v, u),
                normal = simd3_cross(u, v);
    const simd uu = simd3_dot(u, u), vv = simd3_dot(v, v), nn = simd3_dot(normal, normal);
    const simd per_uu = 1 / (uu + tiny), per_ww = 1 / (simd3_dot(w, w) + tiny), per_nn = 1 / (nn + tiny);
    const simd3 toward_u = simd3_cross(v, normal), toward_v = simd3_cross(normal, u);
    const simd_int has_normal = nn > simd_fma(1e-7f * uu, vv, tiny);
    for (int i = 0; i < probes->count; i++) {
        const simd3 probe = simd3_of(probes->points[i] - (centre - origin));
        const simd s = simd3_dot(probe, toward_u), t = simd3_dot(probe, toward_v),
                   height = simd3_dot(probe, normal);
        simd to_edges =
            simd_min(segment_squared(probe, u, per_uu), segment_squared(simd3_sub(probe, u), w, per_ww));
        if (!is_closed)
            to_edges = simd_min(to_edges, segment_squared(probe, v, 1 / (vv + tiny)));
        const simd squared = simd_select(has_normal & (simd_min(simd_min(s, t), nn - s - t) >= 0),
                                         height * (height * per_nn), to_edges);
        probes->squared[i] =
            simd_min(simd_select(faces.live, squared, probes->squared[i]), probes->squared[i]);
    }
    return simd_keep(faces.live, 0.5f * simd_sqrt(nn));
}

/* Gives the area that the faces gain. */
SIMD_INLINE simd measure_fans(const patch *patch, edge edge, float4 place, bool is_closed, probe_set *old,
                              probe_set *new)
{
    simd areas = {0};
    for (int end = 0; end < 1 + (edge.a != edge.b); end++) {
        const local_index point = end ? edge.b : edge.a, other = end ? edge.a : edge.b;
        for (uint32_t first = 0; first < fan_size(patch, point); first += SIMD_WIDTH) {
            fan_lanes faces = load_fan_lanes(patch, point, first);
            const simd_int stays = faces.live & ~holding(faces, point_name(patch, other));
            faces.live = end ? stays : faces.live;
            areas -= measure_faces(faces, float3_of(patch->points[point]), place, is_closed, new);
            faces.live = stays;
            areas += measure_faces(faces, place, place, is_closed, old);
        }
    }
    return areas;
}

/* The middles of the new open edges, which leave the surface where they span a concavity. Two that lead to
 * one point have closed a hole. */
SIMD_INLINE void add_boundary_probes(const patch *patch, edge edge, float4 place, probe_set *probes)
{
    local_index ends[4] = {0};
    uint32_t count = 0;
    for (int end = 0; end < 1 + (edge.a != edge.b); end++) {
        const local_index point = end ? edge.b : edge.a;
        for (int side = 0; side < 2 && patch->flags[point] & POINT_OPEN; side++) {
            const spoke boundary = patch->boundary_spokes[point];
            const local_index to = ends[count] =
                current_point(patch, side ? boundary.previous : boundary.next);
            count += (to != edge.a) & (to != edge.b);
        }
    }
    for (uint32_t i = 0; i < count && probes->count < MOST_PROBES && !(count == 2 && ends[0] == ends[1]); i++)
        add_probe(probes, (float3_of(patch->points[ends[i]]) - place) * 0.5f);
}

/* From the origin. */
static float segment_distance(float4 from, float4 to)
{
    const float4 along = to - from;
    const float share = -float3_dot(from, along) / (float3_dot(along, along) + 0x1p-100f);
    return float3_length(from + along * (share < 0 ? 0 : share > 1 ? 1 : share));
}

/* How far the merged point lies from the boundary that it was on. Distances between the surfaces miss this: a
 * point between two short open edges can cut a deep notch, which later steps widen. */
static float distance_from_boundary(const patch *patch, edge edge, const probe_set *old, const probe_set *new)
{
    if (new->count == 1 || patch->flags[edge.a] & POINT_LOCKED)
        return 0;
    /* That boundary ran through the open ends, to the far ends of the new open edges. */
    const float4 a = old->points[patch->flags[edge.a] & POINT_OPEN ? 0 : 1],
                 b = old->points[patch->flags[edge.b] & POINT_OPEN ? 1 : 0];
    float least = segment_distance(a, b);
    for (const float4 *middle = new->points + 1; middle < new->points + new->count; middle++)
        least = fminf(least, fminf(segment_distance(a, 2 * *middle), segment_distance(b, 2 * *middle)));
    return least;
}

displacement SIMD_NAME(measure_displacement)(const patch *patch, edge edge, float4 place)
{
    place = named(place, 0);
    const float4 a = named(patch->points[edge.a], 0), b = named(patch->points[edge.b], 0);
    const bool at_boundary = (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_OPEN;
    probe_set old, new;
    old.count = new.count = 0;
    add_probe(&old, a - place);
    add_probe(&old, b - place);
    add_probe(&new, (float4){0});
    simd areas;
    if ((patch->flags[edge.a] | patch->flags[edge.b]) & (POINT_IRREGULAR | POINT_LOCKED)) {
        add_boundary_probes(patch, edge, place, &new);
        areas = measure_fans(patch, edge, place, false, &old, &new);
    } else {
        areas = measure_fans(patch, edge, place, true, &old, &new);
    }
    const float changed_area = fabsf(simd_sum(areas)[0]);

    const float radius_a = point_radius(patch, edge.a), radius_b = point_radius(patch, edge.b);
    const float radii[3] = {radius_a, radius_b, radius_a < radius_b ? radius_a : radius_b};
    float distances[3] = {distance_of(&old, 0), distance_of(&old, 1), distance_of(&new, 0)};
    for (int i = 1; i < new.count; i++)
        distances[2] = fmaxf(distances[2], distance_of(&new, i));
    distances[2] = fmaxf(distances[2], distance_from_boundary(patch, edge, &old, &new));
    displacement worst = {0};
    for (int i = 0; i < 3; i++) {
        const float cost =
            displacement_cost(changed_area * distances[i] / 3, radii[i], distances[i], at_boundary);
        worst.cost = cost > worst.cost ? cost : worst.cost;
        const float radius = radii[i] + distances[i];
        worst.radius = radius > worst.radius ? radius : worst.radius;
    }
    return worst;
}
