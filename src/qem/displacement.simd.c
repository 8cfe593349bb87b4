#include "qem/displacement.h"
#include "qem/float3.h"
#include "qem/merged_fan.h"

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

/* Measures the faces around `centre` that do not hold `left_out`, and gives their areas. Each face meets only
 * a few probes, so it is not laid flat: that chain of roots and divisions took a third longer. A sliver is
 * taken as its edges, since its normal is mostly rounding. */
SIMD_INLINE simd measure_faces(const patch *patch, const spoke *spokes, uint32_t count, float4 centre,
                               float4 origin, local_index left_out, probe_set *probes)
{
    const simd tiny = simd_of(0x1p-100f);
    simd areas = {0};
    for (uint32_t at = 0; at < count; at += SIMD_WIDTH) {
        const simd3 u = simd3_sub(simd_gather(patch->points, 1, &spokes[at].next, 2).xyz, simd3_of(centre)),
                    v = simd3_sub(simd_gather(patch->points, 1, &spokes[at].previous, 2).xyz,
                                  simd3_of(centre)),
                    w = simd3_sub(v, u), normal = simd3_cross(u, v);
        const simd uu = simd3_dot(u, u), vv = simd3_dot(v, v), nn = simd3_dot(normal, normal);
        const simd per_uu = 1 / (uu + tiny), per_vv = 1 / (vv + tiny), per_ww = 1 / (simd3_dot(w, w) + tiny),
                   per_nn = 1 / (nn + tiny);
        const simd3 toward_u = simd3_cross(v, normal), toward_v = simd3_cross(normal, u);
        const simd_int counted = spokes_without(spokes + at, count - at, left_out),
                       has_normal = nn > simd_fma(1e-7f * uu, vv, tiny);
        areas += simd_keep(counted, 0.5f * simd_sqrt(nn));
        for (int i = 0; i < probes->count; i++) {
            const simd3 probe = simd3_of(probes->points[i] - (centre - origin));
            const simd s = simd3_dot(probe, toward_u), t = simd3_dot(probe, toward_v),
                       height = simd3_dot(probe, normal);
            const simd to_edges =
                simd_min(simd_min(segment_squared(probe, u, per_uu), segment_squared(probe, v, per_vv)),
                         segment_squared(simd3_sub(probe, u), w, per_ww));
            const simd squared = simd_select(has_normal & (simd_min(simd_min(s, t), nn - s - t) >= 0),
                                             height * (height * per_nn), to_edges);
            probes->squared[i] =
                simd_min(simd_select(counted, squared, probes->squared[i]), probes->squared[i]);
        }
    }
    return areas;
}

/* The middles of the new open edges, which leave the surface where they span a concavity. */
SIMD_INLINE void add_boundary_probes(const patch *patch, const spoke *spokes, uint32_t count, float4 place,
                                     probe_set *probes)
{
    local_index ends[2 * MERGED_FAN_CAPACITY];
    uint8_t *uses = patch->ring_slots;
    for (uint32_t i = 0; i < 2 * count; i++)
        uses[ends[i] = current_point(patch, (&spokes->next)[i ^ 1])] = 0;
    for (uint32_t i = 0; i < 2 * count; i++)
        uses[ends[i]]++;
    uint32_t open = 0;
    for (uint32_t i = 0; i < 2 * count; i++)
        open += uses[ends[open] = ends[i]] == 1;
    for (uint32_t i = 0; i < open && probes->count < MOST_PROBES; i++)
        add_probe(probes, (named(patch->points[ends[i]], 0) - place) * 0.5f);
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
    spoke spokes[MERGED_FAN_CAPACITY];
    const uint32_t count = list_merged_fan(patch, edge, spokes, NULL);
    probe_set old, new;
    old.count = new.count = 0;
    add_probe(&old, a - place);
    add_probe(&old, b - place);
    add_probe(&new, (float4){0});
    if (at_boundary)
        add_boundary_probes(patch, spokes, count, place, &new);
    const simd areas =
        measure_faces(patch, spokes, count, place, place, NO_INDEX, &old) -
        measure_faces(patch, fan_of(patch, edge.a), fan_size(patch, edge.a), a, place, NO_INDEX, &new) -
        measure_faces(patch, fan_of(patch, edge.b), fan_size(patch, edge.b), b, place, edge.a, &new);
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
