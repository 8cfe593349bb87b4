#include "qem/displacement.h"
#include "qem/merged_fan.h"

enum { MOST_PROBES = 3 };

/* Points, relative to the merged one, and their least squared distances from some faces. */
typedef struct test_points {
    int count;
    float4 points[MOST_PROBES];
    simd squared[MOST_PROBES];
} test_points;

SIMD_INLINE void add_probe(test_points *test_points, float4 point)
{
    test_points->squared[test_points->count] = simd_of(FLT_MAX);
    test_points->points[test_points->count++] = point;
}

SIMD_INLINE float distance_of(const test_points *test_points, int probe)
{
    return sqrtf(simd_least(test_points->squared[probe])[0]);
}

/* Measures the faces around `centre` that do not hold `left_out`, and gives their areas. */
SIMD_INLINE simd measure_faces(const patch *patch, const spoke *spokes, uint32_t count, float4 centre,
                               float4 origin, local_index left_out, test_points *test_points)
{
    simd areas = {0};
    for (uint32_t at = 0; at < count; at += SIMD_WIDTH) {
        const flat_triangles flat = flatten(patch->points, spokes + at, centre, origin);
        const simd low = simd_load(spokes + at), high = simd_load(spokes + at + SIMD_WIDTH / 2);
        const simd_int counted =
            (LANE_NUMBERS < (int32_t)(count - at)) &
            ((simd_int)SIMD_SHUFFLE(low, high, 0, 2, 4, 6, 8, 10, 12, 14) != (int32_t)left_out) &
            ((simd_int)SIMD_SHUFFLE(low, high, 1, 3, 5, 7, 9, 11, 13, 15) != (int32_t)left_out);
        areas += simd_keep(counted, 0.5f * (flat.left + flat.right) * flat.height);
        for (int i = 0; i < test_points->count; i++) {
            const simd squared =
                flat_distance_squared(&flat, flat_coordinates(&flat, simd3_of(test_points->points[i])));
            test_points->squared[i] =
                simd_min(simd_select(counted, squared, test_points->squared[i]), test_points->squared[i]);
        }
    }
    return areas;
}

/* The middles of the new open edges, which leave the surface where they span a bay. */
SIMD_INLINE void add_border_probes(const patch *patch, const spoke *spokes, uint32_t count, float4 place,
                                   test_points *test_points)
{
    for (uint32_t i = 0; i < 2 * count && test_points->count < MOST_PROBES; i++) {
        const local_index end = current_point(patch, i % 2 ? spokes[i / 2].next : spokes[i / 2].previous);
        uint32_t faces = 0;
        for (uint32_t other = 0; other < count; other++)
            faces += (current_point(patch, spokes[other].next) == end) ||
                     (current_point(patch, spokes[other].previous) == end);
        if (faces == 1)
            add_probe(test_points, (named(patch->points[end], 0) - place) * 0.5f);
    }
}

displacement SIMD_NAME(measure_displacement)(const patch *patch, edge edge, float4 place)
{
    place = named(place, 0);
    const float4 a = named(patch->points[edge.a], 0), b = named(patch->points[edge.b], 0);
    const bool at_border = (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_OPEN;
    spoke spokes[MERGED_FAN_CAPACITY];
    const uint32_t count = list_merged_fan(patch, edge, spokes, NULL);
    test_points old, new;
    old.count = new.count = 0;
    add_probe(&old, a - place);
    add_probe(&old, b - place);
    add_probe(&new, (float4){0});
    if (at_border)
        add_border_probes(patch, spokes, count, place, &new);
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
    displacement worst = {0};
    for (int i = 0; i < 3; i++) {
        const float cost =
            displacement_cost(changed_area * distances[i] / 3, radii[i], distances[i], at_border);
        worst.cost = cost > worst.cost ? cost : worst.cost;
        const float radius = radii[i] + distances[i];
        worst.radius = radius > worst.radius ? radius : worst.radius;
    }
    return worst;
}
