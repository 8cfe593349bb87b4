/* Triangles in the plane of a chart or a page. */
#pragma once
#include "mesh/mesh.h"

typedef struct point2 {
    float x, y;
} point2;

typedef struct triangle2 {
    point2 at[3];
} triangle2;

typedef struct interval {
    float lower, upper;
} interval;

#define EMPTY_INTERVAL ((interval){INFINITY, -INFINITY})

static inline interval interval_with(interval range, float value)
{
    return (interval){value < range.lower ? value : range.lower, value > range.upper ? value : range.upper};
}

static inline float distance2(point2 a, point2 b)
{
    return sqrtf((b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y));
}

/* Twice the area of a, b and c; positive if they run counter-clockwise. */
static inline float turn2(point2 a, point2 b, point2 c)
{
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

static inline float triangle_area(const triangle2 *triangle)
{
    return fabsf(turn2(triangle->at[0], triangle->at[1], triangle->at[2])) / 2;
}

static inline triangle2 face_texcoords(const mesh *mesh, size_t face, const attribute *set)
{
    triangle2 triangle;
    for (size_t corner = 0; corner < 3; corner++) {
        const attribute_word *pair = mesh_row(mesh, mesh->corners[3 * face + corner]) + set->offset;
        triangle.at[corner] = (point2){pair[0].real, pair[1].real};
    }
    return triangle;
}

static inline triangle2 triangle_scaled(triangle2 triangle, point2 factors)
{
    for (point2 *at = triangle.at; at < triangle.at + 3; at++)
        *at = (point2){at->x * factors.x, at->y * factors.y};
    return triangle;
}

static inline interval triangle_columns(const triangle2 *triangle)
{
    const point2 *at = triangle->at;
    return interval_with(interval_with((interval){at[0].x, at[0].x}, at[1].x), at[2].x);
}

static inline interval triangle_rows(const triangle2 *triangle)
{
    const point2 *at = triangle->at;
    return interval_with(interval_with((interval){at[0].y, at[0].y}, at[1].y), at[2].y);
}

/* The x of the triangle's points whose y is in `slab`. It may have no area. */
static inline interval triangle_span(const triangle2 *triangle, interval slab)
{
    interval span = EMPTY_INTERVAL;
    for (int side = 0; side < 3; side++) {
        const point2 from = triangle->at[side], to = triangle->at[side == 2 ? 0 : side + 1];
        const point2 low = from.y < to.y ? from : to, high = from.y < to.y ? to : from;
        if (high.y < slab.lower || low.y > slab.upper)
            continue;
        const float width = high.x - low.x, height = high.y - low.y;
        span =
            interval_with(span, low.y < slab.lower ? low.x + width * ((slab.lower - low.y) / height) : low.x);
        span = interval_with(span,
                             high.y > slab.upper ? low.x + width * ((slab.upper - low.y) / height) : high.x);
    }
    return span;
}

/* The whole numbers i below `count` for which i + 0.5 is within `reach` of `range`. */
typedef struct cell_range {
    int begin, end;
} cell_range;

static inline cell_range cells_near(interval range, float reach, int count)
{
    const float lower = range.lower - reach + 0.5f, upper = range.upper + reach + 0.5f, most = (float)count;
    return (cell_range){lower > 0 ? (int)(lower < most ? lower : most) : 0,
                        upper > 0 ? (int)(upper < most ? upper : most) : 0};
}

/* The cells of a row whose middles are within `reach` of the triangle along both axes. */
static inline cell_range cells_in_row(const triangle2 *triangle, int row, float reach, int count)
{
    const float middle = (float)row + 0.5f;
    return cells_near(triangle_span(triangle, (interval){middle - reach, middle + reach}), reach, count);
}
