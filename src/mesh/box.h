/* An axis-aligned box in model units. */
#pragma once
#include <math.h>

typedef struct box {
    double lower[3], upper[3];
} box;

static inline box box_empty(void)
{
    return (box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}

static inline void box_include(box *box, const double point[3])
{
    for (int axis = 0; axis < 3; axis++) {
        box->lower[axis] = point[axis] < box->lower[axis] ? point[axis] : box->lower[axis];
        box->upper[axis] = point[axis] > box->upper[axis] ? point[axis] : box->upper[axis];
    }
}

/* The longest side; 0 if empty. */
static inline double box_extent(const box *box)
{
    return fmax(fmax(box->upper[0] - box->lower[0], box->upper[1] - box->lower[1]),
                fmax(box->upper[2] - box->lower[2], 0));
}

static inline double box_diagonal(const box *box)
{
    const double x = box->upper[0] - box->lower[0], y = box->upper[1] - box->lower[1],
                 z = box->upper[2] - box->lower[2];
    return sqrt(x * x + y * y + z * z);
}
