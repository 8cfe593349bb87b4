/* The quick test of a move, on eight faces of a fan at once. */
#pragma once
#include "qem/folds.h"

typedef struct fan_lanes {
    lanes4 next, previous;
    int_lanes live;
} fan_lanes;

LANES_INLINE fan_lanes fan_lanes_load(const patch *patch, local_index point, uint32_t first)
{
    const spoke *fan = fan_of(patch, point) + first;
    fan_lanes faces = {lanes_gather(patch->points, 1, &fan->next, 2),
                       lanes_gather(patch->points, 1, &fan->previous, 2),
                       LANE_NUMBERS < (int32_t)(fan_size(patch, point) - first)};
    faces.live &= (int_lanes)faces.next.w != (int_lanes)faces.previous.w;
    return faces;
}

LANES_INLINE int_lanes holding(fan_lanes faces, uint32_t name)
{
    return faces.live &
           (((int_lanes)faces.next.w == (int32_t)name) | ((int_lanes)faces.previous.w == (int32_t)name));
}

/* The direction that a move's faces should keep to. */
typedef struct cone {
    lanes3 apex, axis;
    lanes3 facing, unbound; /* the second is huge along the axes that the first leaves free */
    lanes tightness;
} cone;

LANES_INLINE cone cone_at(const patch *patch, quad place, quad normal)
{
    const lanes3 axis = lanes3_of(normal);
    return (cone){lanes3_of(place), axis, lanes3_of(patch->facing),
                  lanes3_of((1 - patch->facing * patch->facing) * 1e30f), 0.25f * lanes3_dot(axis, axis)};
}

/* The faces that need the full test. The others have a fair shape and a normal within 60 degrees of the
 * axis, so they cannot fold against each other, nor against a neighbour unless their rim has a sharp end. */
LANES_INLINE int_lanes doubtful_faces(fan_lanes faces, cone cone)
{
    const lanes3 next = lanes3_sub(faces.next.xyz, cone.apex),
                 previous = lanes3_sub(faces.previous.xyz, cone.apex);
    const lanes3 normal = lanes3_cross(next, previous);
    const lanes size = lanes3_dot(next, next) + lanes3_dot(previous, previous);
    const lanes along = lanes3_dot(normal, cone.axis);
    const lanes needed = cone.tightness * lanes_fma(1e-6f * size, size, lanes3_dot(normal, normal));
    const lanes least_facing = lanes_min(lanes_min(lanes_fma(cone.facing.x, normal.x, cone.unbound.x),
                                                   lanes_fma(cone.facing.y, normal.y, cone.unbound.y)),
                                         lanes_fma(cone.facing.z, normal.z, cone.unbound.z));
    return ~(along * lanes_abs(along) > needed) | (least_facing < FACING_MARGIN * size) |
           (((int_lanes)faces.next.w | (int_lanes)faces.previous.w) < 0);
}
