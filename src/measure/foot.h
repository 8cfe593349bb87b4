/* The nearest point of one triangle, in double precision. */
#pragma once
#include "measure/geometry.h"

typedef struct framed_triangle {
    double corners[3][3], normal[3]; /* the normal is a unit vector, or 0 */
    double inward[3][3];             /* the gradient of each corner's weight; 0 where there is no area */
} framed_triangle;

static inline void subtract3(const double a[3], const double b[3], double difference[3])
{
    for (int axis = 0; axis < 3; axis++)
        difference[axis] = a[axis] - b[axis];
}

/* Fills in the rest from the corners. */
static inline void frame_triangle(framed_triangle *triangle)
{
    triangle_normal(triangle->corners[0], triangle->corners[1], triangle->corners[2], triangle->normal);
    const double area = normalize3(triangle->normal), inverse = area > 0 ? 1 / area : 0;
    for (int corner = 0; corner < 3; corner++) {
        double side[3];
        subtract3(triangle->corners[(corner + 2) % 3], triangle->corners[(corner + 1) % 3], side);
        cross3(triangle->normal, side, triangle->inward[corner]);
        for (int axis = 0; axis < 3; axis++)
            triangle->inward[corner][axis] *= inverse;
    }
}

/* Gives the corners' weights at the nearest point, and whether `point` lies straight over that. */
static inline bool find_foot(const framed_triangle *triangle, const double point[3], double weights[3])
{
    double offset[3], side[3], least = INFINITY;
    subtract3(point, triangle->corners[0], offset);
    weights[1] = dot3(offset, triangle->inward[1]), weights[2] = dot3(offset, triangle->inward[2]);
    weights[0] = 1 - weights[1] - weights[2];
    if (weights[0] >= 0 && weights[1] >= 0 && weights[2] >= 0 && dot3(triangle->normal, triangle->normal) > 0)
        return true;
    for (int from = 0; from < 3; from++) {
        const int to = (from + 1) % 3;
        subtract3(point, triangle->corners[from], offset);
        subtract3(triangle->corners[to], triangle->corners[from], side);
        const double ahead = dot3(offset, side), length = dot3(side, side);
        const double along = ahead <= 0 ? 0 : ahead < length ? ahead / length : 1;
        const double squared = dot3(offset, offset) - along * (2 * ahead - along * length);
        if (squared < least) {
            least = squared;
            weights[from] = 1 - along, weights[to] = along, weights[3 - from - to] = 0;
        }
    }
    return false;
}
