/* The shapes of a fan's faces for eight places of its centre at once. For *.simd.c files. */
#pragma once
#include "qem/merged_fan.h"
#include "qem/quality.h"

/* The least squared sine of any angle, and the greatest squared length of a spoke. */
typedef struct fan_shapes {
    simd sine, length;
} fan_shapes;

SIMD_INLINE fan_shapes shapes_around(const patch *patch, const spoke *spokes, uint32_t count, simd3 centres)
{
    fan_shapes found = {simd_of(1), {0}};
    for (const spoke *face = spokes; face < spokes + count; face++) {
        if (point_name(patch, face->next) == point_name(patch, face->previous))
            continue; /* an earlier collapse of the pass took it */
        const simd3 u = simd3_sub(simd3_of(patch->points[face->next]), centres),
                    v = simd3_sub(simd3_of(patch->points[face->previous]), centres);
        const simd3 rim = simd3_sub(v, u), normal = simd3_cross(u, v);
        const simd x = simd3_dot(u, u), y = simd3_dot(v, v), longer = simd_max(x, y);
        const simd sides = longer * simd_max(simd_min(x, y), simd3_dot(rim, rim));
        found.sine = simd_min(simd3_dot(normal, normal) / (sides + FLT_MIN), found.sine);
        found.length = simd_max(longer, found.length);
    }
    return found;
}

/* The lanes whose places may pass the quality check of a collapse. This is much quicker than that check, and
 * tells in one pass that no place will, however costly. */
SIMD_INLINE unsigned promising_places(const patch *patch, edge edge, const quality_limits *limits,
                                      const float4 places[SIMD_WIDTH])
{
    spoke spokes[MERGED_FAN_CAPACITY];
    const uint32_t count = list_merged_fan(patch, edge, spokes, NULL);
    const fan_shapes after = shapes_around(patch, spokes, count, simd_gather(places, 1, LANE_INDICES, 1).xyz);
    float sine = limits->least_sine * limits->least_sine, length = limits->longest * limits->longest;
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a;
        const fan_shapes before = shapes_around(patch, fan_of(patch, point), fan_size(patch, point),
                                                simd3_of(patch->points[point]));
        sine = fminf(sine, before.sine[0]), length = fmaxf(length, before.length[0]);
    }
    return simd_bits((after.sine >= 0.999f * sine) & (after.length <= 1.001f * length));
}
