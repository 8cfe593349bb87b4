/* The signs of two determinants, exact for all finite doubles. */
#pragma once
#include <stdbool.h>

static inline bool same_position(const double a[3], const double b[3])
{
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

/* 1 if `d` lies on the side from which `a`, `b` and `c` run counter-clockwise, -1 if on the other, and 0 in
 * their plane. */
int orient3d(const double a[3], const double b[3], const double c[3], const double d[3]);

/* 1 if they run counter-clockwise as seen from far up `axis`, -1 if clockwise, and 0 if along one line. */
int orient2d(const double a[3], const double b[3], const double c[3], int axis);
