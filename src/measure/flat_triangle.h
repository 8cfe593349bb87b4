/* Eight triangles, each laid flat in a frame of its own, where the distance to a point takes few steps and
 * stays accurate for slivers. For *.simd.c files.
 *
 * The longest edge, the base, lies on the x axis from -left to right, and the apex is at y = height. */
#pragma once
#include "mesh/simd.h"
#include <float.h>

typedef struct flat_triangles {
    simd4 x, y, z; /* a unit axis, and in w the coordinate of space's origin */
    simd left, right, height;
    simd_int base; /* the corner at the base's left end */
} flat_triangles;

enum { FLAT_TERMS = 15 }; /* all but `base` */

/* `fallback` where the vector is too short to have a direction. */
SIMD_INLINE simd3 direction_or(simd3 a, simd3 fallback)
{
    const simd squared = simd3_dot(a, a);
    return simd3_select(squared > 1e-30f, simd3_scale(a, 1 / simd_sqrt(squared)), fallback);
}

SIMD_INLINE simd3 without_part_along(simd3 a, simd3 unit)
{
    return simd3_fma(unit, -simd3_dot(a, unit), a);
}

/* A unit vector at a right angle to the unit vector `x`, against `descent` if that leaves x's line. */
SIMD_INLINE simd3 direction_across(simd3 descent, simd3 x)
{
    const simd zero = {0};
    const simd3 any_across =
        simd3_select(simd_abs(x.x) > 0.5f, (simd3){x.y, -x.x, zero}, (simd3){zero, x.z, -x.y});
    /* One projection leaves a sliver's rounding along x. Where a second removes most of what was left,
     * all of it was rounding, and any direction serves. */
    const simd3 once = without_part_along(descent, x), twice = without_part_along(once, x);
    const simd_int has_height =
        simd3_dot(twice, twice) > simd_fma(simd3_dot(once, once), simd_of(0.25f), simd_of(1e-29f));
    return direction_or(simd3_select(has_height, simd3_scale(twice, simd_of(-1)), any_across), any_across);
}

SIMD_INLINE simd3 simd3_pick(simd_int second, simd_int third, simd3 a, simd3 b, simd3 c)
{
    return simd3_select(third, c, simd3_select(second, b, a));
}

/* The corners lie within the unit ball. */
SIMD_INLINE flat_triangles flat_from_triangles(simd_triangles faces)
{
    const simd zero = {0};
    const simd3 a = faces.a, b = faces.b, c = faces.c;
    const simd3 ab = simd3_sub(b, a), bc = simd3_sub(c, b), ca = simd3_sub(a, c);
    const simd ab2 = simd3_dot(ab, ab), bc2 = simd3_dot(bc, bc), ca2 = simd3_dot(ca, ca);
    const simd_int from_c = ca2 > simd_max(ab2, bc2), from_b = (bc2 > ab2) & ~from_c;
    const simd3 apex = simd3_pick(from_b, from_c, c, a, b), base = simd3_pick(from_b, from_c, ab, bc, ca);
    const simd3 descent = simd3_pick(from_b, from_c, ca, ab, bc);

    const simd3 x = direction_or(base, (simd3){simd_of(1), zero, zero});
    const simd3 y = direction_across(descent, x), z = simd3_cross(x, y);

    const simd left = simd_max(-simd3_dot(descent, x), zero), height = simd_max(-simd3_dot(descent, y), zero);
    return (flat_triangles){{x, -simd3_dot(apex, x)},
                            {y, height - simd3_dot(apex, y)},
                            {z, -simd3_dot(apex, z)},
                            left,
                            simd_max(simd3_dot(base, x) - left, zero),
                            height,
                            (from_b & 1) | (from_c & 2)};
}

SIMD_INLINE simd coordinate_along(simd4 axis, simd3 point)
{
    return simd_fma(axis.xyz.x, point.x,
                    simd_fma(axis.xyz.y, point.y, simd_fma(axis.xyz.z, point.z, axis.w)));
}

SIMD_INLINE simd3 flat_coordinates(const flat_triangles *flat, simd3 point)
{
    return (simd3){coordinate_along(flat->x, point), coordinate_along(flat->y, point),
                   coordinate_along(flat->z, point)};
}

/* The nearest point of the triangle to `at`, both in flat coordinates, but with x's sign dropped.
 * Each half is a right triangle, whose points all lie below and inward of some point of its slope. */
SIMD_INLINE simd3 flat_nearest(const flat_triangles *flat, simd3 at)
{
    const simd zero = {0}, height = flat->height, across = simd_abs(at.x);
    const simd width = simd_select(at.x < 0, flat->left, flat->right);
    const simd slope_squared = simd_fma(width, width, simd_fma(height, height, simd_of(FLT_MIN)));
    const simd down =
        simd_clamp(simd_fma(across, width, (height - at.y) * height) / slope_squared, zero, simd_of(1));
    return (simd3){simd_min(across, down * width), simd_clamp(at.y, zero, simd_fma(-down, height, height)),
                   zero};
}

SIMD_INLINE simd flat_distance_squared(const flat_triangles *flat, simd3 at)
{
    const simd3 nearest = flat_nearest(flat, at);
    const simd3 gap = {simd_abs(at.x) - nearest.x, at.y - nearest.y, at.z};
    return simd3_dot(gap, gap);
}
