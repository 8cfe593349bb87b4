/* The quick test of a move, on eight faces of a fan at once. */
#pragma once
#include "qem/patch.h"

/* How far a normal must keep to the patch's `facing`, over its two spokes' squared lengths. It covers the
 * rounding of the cross product. */
#define FACING_MARGIN 5e-7f

typedef struct fan_lanes {
    simd4 next, previous;
    simd_int live;
} fan_lanes;

SIMD_INLINE fan_lanes load_fan_lanes(const patch *patch, local_index point, uint32_t first)
{
    const spoke *fan = fan_of(patch, point) + first;
    fan_lanes faces = {simd_gather(patch->points, 1, &fan->next, 2),
                       simd_gather(patch->points, 1, &fan->previous, 2),
                       LANE_NUMBERS < (int32_t)(fan_size(patch, point) - first)};
    faces.live &= (simd_int)faces.next.w != (simd_int)faces.previous.w;
    return faces;
}

SIMD_INLINE simd_int holding(fan_lanes faces, uint32_t name)
{
    return faces.live &
           (((simd_int)faces.next.w == (int32_t)name) | ((simd_int)faces.previous.w == (int32_t)name));
}

/* The direction that a move's faces should keep to. */
typedef struct cone {
    simd3 apex, axis;
    simd3 facing, unbound; /* the second is huge along the axes that the first leaves free */
    simd tightness;
} cone;

SIMD_INLINE cone cone_at(const patch *patch, float4 place, float4 normal)
{
    const simd3 axis = simd3_of(normal);
    return (cone){simd3_of(place), axis, simd3_of(patch->facing),
                  simd3_of((1 - patch->facing * patch->facing) * 1e30f), 0.25f * simd3_dot(axis, axis)};
}

/* The faces that need the full test. The others have a fair shape and a normal within 60 degrees of the
 * axis, so they cannot fold against each other, nor against a neighbour unless their link has a sharp end. */
SIMD_INLINE simd_int suspect_faces(fan_lanes faces, cone cone)
{
    const simd3 next = simd3_sub(faces.next.xyz, cone.apex),
                previous = simd3_sub(faces.previous.xyz, cone.apex);
    const simd3 normal = simd3_cross(next, previous);
    const simd size = simd3_dot(next, next) + simd3_dot(previous, previous);
    const simd along = simd3_dot(normal, cone.axis);
    const simd needed = cone.tightness * simd_fma(1e-6f * size, size, simd3_dot(normal, normal));
    const simd least_facing = simd_min(simd_min(simd_fma(cone.facing.x, normal.x, cone.unbound.x),
                                                simd_fma(cone.facing.y, normal.y, cone.unbound.y)),
                                       simd_fma(cone.facing.z, normal.z, cone.unbound.z));
    return ~(along * simd_abs(along) > needed) | (least_facing < FACING_MARGIN * size) |
           (((simd_int)faces.next.w | (simd_int)faces.previous.w) < 0);
}
