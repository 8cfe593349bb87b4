#include "qem/displacement.h"
#include "qem/merged_fan.h"

enum { MOST_PROBES = 3 };

/* Points, relative to the merged one, and their least squared distances from some faces. */
typedef struct probes {
    int count;
    quad points[MOST_PROBES];
    lanes squared[MOST_PROBES];
} probes;

LANES_INLINE void add_probe(probes *probes, quad point)
{
    probes->squared[probes->count] = lanes_of(FLT_MAX);
    probes->points[probes->count++] = point;
}

LANES_INLINE float distance_of(const probes *probes, int probe)
{
    return sqrtf(lanes_least(probes->squared[probe])[0]);
}

/* Measures the faces around `centre` that do not hold `left_out`, and gives their areas. */
LANES_INLINE lanes measure_faces(const patch *patch, const spoke *spokes, uint32_t count, quad centre,
                                 quad origin, local_index left_out, probes *probes)
{
    lanes areas = {0};
    for (uint32_t at = 0; at < count; at += LANES) {
        const flat_triangles flat = flatten(patch->points, spokes + at, centre, origin);
        const lanes low = lanes_load(spokes + at), high = lanes_load(spokes + at + LANES / 2);
        const int_lanes counted =
            (LANE_NUMBERS < (int32_t)(count - at)) &
            ((int_lanes)LANES_SHUFFLE(low, high, 0, 2, 4, 6, 8, 10, 12, 14) != (int32_t)left_out) &
            ((int_lanes)LANES_SHUFFLE(low, high, 1, 3, 5, 7, 9, 11, 13, 15) != (int32_t)left_out);
        areas += lanes_keep(counted, 0.5f * (flat.left + flat.right) * flat.height);
        for (int i = 0; i < probes->count; i++) {
            const lanes squared =
                flat_distance_squared(&flat, flat_coordinates(&flat, lanes3_of(probes->points[i])));
            probes->squared[i] =
                lanes_min(lanes_select(counted, squared, probes->squared[i]), probes->squared[i]);
        }
    }
    return areas;
}

/* The middles of the new open edges, which leave the surface where they span a bay. */
LANES_INLINE void add_border_probes(const patch *patch, const spoke *spokes, uint32_t count, quad place,
                                    probes *probes)
{
    for (uint32_t i = 0; i < 2 * count && probes->count < MOST_PROBES; i++) {
        const local_index end = current_point(patch, i % 2 ? spokes[i / 2].next : spokes[i / 2].previous);
        uint32_t faces = 0;
        for (uint32_t other = 0; other < count; other++)
            faces += (current_point(patch, spokes[other].next) == end) ||
                     (current_point(patch, spokes[other].previous) == end);
        if (faces == 1)
            add_probe(probes, (named(patch->points[end], 0) - place) * 0.5f);
    }
}

displacement LANES_NAME(measure_displacement)(const patch *patch, edge edge, quad place)
{
    place = named(place, 0);
    const quad a = named(patch->points[edge.a], 0), b = named(patch->points[edge.b], 0);
    const bool at_border = (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_OPEN;
    spoke spokes[MERGED_FAN_CAPACITY];
    const uint32_t count = list_merged_fan(patch, edge, spokes, NULL);
    probes old, new;
    old.count = new.count = 0;
    add_probe(&old, a - place);
    add_probe(&old, b - place);
    add_probe(&new, (quad){0});
    if (at_border)
        add_border_probes(patch, spokes, count, place, &new);
    const lanes areas =
        measure_faces(patch, spokes, count, place, place, NO_INDEX, &old) -
        measure_faces(patch, fan_of(patch, edge.a), fan_size(patch, edge.a), a, place, NO_INDEX, &new) -
        measure_faces(patch, fan_of(patch, edge.b), fan_size(patch, edge.b), b, place, edge.a, &new);
    const float changed_area = fabsf(lanes_sum(areas)[0]);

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
