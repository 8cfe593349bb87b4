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

/* Measures the faces around `centre` that do not hold `left_out`, and gives their areas. */
SIMD_INLINE simd measure_faces(const patch *patch, const spoke *spokes, uint32_t count, float4 centre,
                               float4 origin, local_index left_out, probe_set *probes)
{
    simd areas = {0};
    for (uint32_t at = 0; at < count; at += SIMD_WIDTH) {
        const flat_triangles flat = flatten(patch->points, spokes + at, centre, origin);
        const simd_int counted = spokes_without(spokes + at, count - at, left_out);
        areas += simd_keep(counted, 0.5f * (flat.left + flat.right) * flat.height);
        for (int i = 0; i < probes->count; i++) {
            const simd squared =
                flat_distance_squared(&flat, flat_coordinates(&flat, simd3_of(probes->points[i])));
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
