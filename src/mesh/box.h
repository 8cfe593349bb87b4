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

static inline bool box_is_empty(const box *box)
{
    return !(box->lower[0] <= box->upper[0]);
}

/* Between a box and the box from `lower` to `upper`; infinite if the first is empty. */
static inline double box_gap_squared(const box *bounds, const double lower[3], const double upper[3])
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double below = bounds->lower[axis] - upper[axis], above = lower[axis] - bounds->upper[axis];
        const double either = below > above ? below : above, gap = either > 0 ? either : 0;
        sum += gap * gap;
    }
    return sum;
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
