/* The frustum tests of whittle/cut.h, inline for the selection's loops. */
#pragma once
#include <whittle/cut.h>

static inline double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline bool frustum_meets_sphere(const whittle_frustum *frustum, const double center[3], double radius,
                                        uint32_t *planes)
{
    for (uint32_t left = *planes & WHITTLE_ALL_PLANES; left; left &= left - 1) {
        const double *plane = frustum->planes[__builtin_ctz(left)];
        const double distance = dot(plane, center) + plane[3];
        if (distance < -radius)
            return false;
        if (distance >= radius)
            *planes &= ~(left & -left);
    }
    return true;
}

static inline bool frustum_meets_box(const whittle_frustum *frustum, const double lower[3],
                                     const double upper[3], uint32_t *planes)
{
    for (uint32_t left = *planes & WHITTLE_ALL_PLANES; left; left &= left - 1) {
        const double *plane = frustum->planes[__builtin_ctz(left)];
        double positive[3], negative[3];
        for (int axis = 0; axis < 3; axis++) {
            positive[axis] = plane[axis] > 0 ? upper[axis] : lower[axis];
            negative[axis] = plane[axis] > 0 ? lower[axis] : upper[axis];
        }
        if (dot(plane, positive) + plane[3] < 0)
            return false;
        if (dot(plane, negative) + plane[3] >= 0)
            *planes &= ~(left & -left);
    }
    return true;
}
