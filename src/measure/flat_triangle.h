/* Eight triangles, each laid flat in a frame of its own, where the distance to a point takes few steps and
 * stays accurate for slivers. For *.lanes.c files.
 *
 * The longest edge, the base, lies on the x axis from -left to right, and the apex is at y = height. */
#pragma once
#include "mesh/lanes.h"
#include <float.h>

typedef struct flat_triangles {
    lanes4 x, y, z; /* a unit axis, and in w the coordinate of space's origin */
    lanes left, right, height;
    int_lanes base; /* the corner at the base's left end */
} flat_triangles;

enum { FLAT_TERMS = 15 }; /* all but `base` */

LANES_INLINE lanes lanes_clamp(lanes a, lanes least, lanes most)
{
    return lanes_min(lanes_max(a, least), most);
}

/* `fallback` where the vector is too short to have a direction. */
LANES_INLINE lanes3 direction_or(lanes3 a, lanes3 fallback)
{
    const lanes squared = lanes3_dot(a, a);
    return lanes3_select(squared > 1e-30f, lanes3_scale(a, 1 / lanes_sqrt(squared)), fallback);
}

LANES_INLINE lanes3 without_part_along(lanes3 a, lanes3 unit)
{
    return lanes3_fma(unit, -lanes3_dot(a, unit), a);
}

LANES_INLINE lanes3 lanes3_pick(int_lanes second, int_lanes third, lanes3 a, lanes3 b, lanes3 c)
{
    return lanes3_select(third, c, lanes3_select(second, b, a));
}

/* The corners lie within the unit ball. */
LANES_INLINE flat_triangles flat_from_corners(lanes3 a, lanes3 b, lanes3 c)
{
    const lanes zero = {0};
    const lanes3 ab = lanes3_sub(b, a), bc = lanes3_sub(c, b), ca = lanes3_sub(a, c);
    const lanes ab2 = lanes3_dot(ab, ab), bc2 = lanes3_dot(bc, bc), ca2 = lanes3_dot(ca, ca);
    const int_lanes from_c = ca2 > lanes_max(ab2, bc2), from_b = (bc2 > ab2) & ~from_c;
    const lanes3 apex = lanes3_pick(from_b, from_c, c, a, b), base = lanes3_pick(from_b, from_c, ab, bc, ca);
    const lanes3 descent = lanes3_pick(from_b, from_c, ca, ab, bc);

    const lanes3 x = direction_or(base, (lanes3){lanes_of(1), zero, zero});
    const lanes3 any_across =
        lanes3_select(lanes_abs(x.x) > 0.5f, (lanes3){x.y, -x.x, zero}, (lanes3){zero, x.z, -x.y});
    /* One projection leaves a sliver's rounding along x. Where a second removes most of what was left,
     * all of it was rounding, and any direction serves. */
    const lanes3 once = without_part_along(descent, x), twice = without_part_along(once, x);
    const int_lanes has_height =
        lanes3_dot(twice, twice) > lanes_fma(lanes3_dot(once, once), lanes_of(0.25f), lanes_of(1e-29f));
    const lanes3 y =
        direction_or(lanes3_select(has_height, lanes3_scale(twice, lanes_of(-1)), any_across), any_across);
    const lanes3 z = lanes3_cross(x, y);

    const lanes left = lanes_max(-lanes3_dot(descent, x), zero),
                height = lanes_max(-lanes3_dot(descent, y), zero);
    return (flat_triangles){{x, -lanes3_dot(apex, x)},
                            {y, height - lanes3_dot(apex, y)},
                            {z, -lanes3_dot(apex, z)},
                            left,
                            lanes_max(lanes3_dot(base, x) - left, zero),
                            height,
                            (from_b & 1) | (from_c & 2)};
}

/* Lane i takes the face whose three corners start at corners[3 * i]. */
LANES_INLINE flat_triangles flat_from_faces(const quad *points, const uint32_t *corners)
{
    return flat_from_corners(lanes_gather(points, 1, corners, 3).xyz,
                             lanes_gather(points, 1, corners + 1, 3).xyz,
                             lanes_gather(points, 1, corners + 2, 3).xyz);
}

LANES_INLINE lanes coordinate_along(lanes4 axis, lanes3 point)
{
    return lanes_fma(axis.xyz.x, point.x,
                     lanes_fma(axis.xyz.y, point.y, lanes_fma(axis.xyz.z, point.z, axis.w)));
}

LANES_INLINE lanes3 flat_coordinates(const flat_triangles *flat, lanes3 point)
{
    return (lanes3){coordinate_along(flat->x, point), coordinate_along(flat->y, point),
                    coordinate_along(flat->z, point)};
}

/* The nearest point of the triangle to `at`, both in flat coordinates, but with x's sign dropped.
 * Each half is a right triangle, whose points all lie below and inward of some point of its slope. */
LANES_INLINE lanes3 flat_nearest(const flat_triangles *flat, lanes3 at)
{
    const lanes zero = {0}, height = flat->height, across = lanes_abs(at.x);
    const lanes width = lanes_select(at.x < 0, flat->left, flat->right);
    const lanes slope_squared = lanes_fma(width, width, lanes_fma(height, height, lanes_of(FLT_MIN)));
    const lanes down =
        lanes_clamp(lanes_fma(across, width, (height - at.y) * height) / slope_squared, zero, lanes_of(1));
    return (lanes3){lanes_min(across, down * width),
                    lanes_clamp(at.y, zero, lanes_fma(-down, height, height)), zero};
}

LANES_INLINE lanes flat_distance_squared(const flat_triangles *flat, lanes3 at)
{
    const lanes3 nearest = flat_nearest(flat, at);
    const lanes3 gap = {lanes_abs(at.x) - nearest.x, at.y - nearest.y, at.z};
    return lanes3_dot(gap, gap);
}
