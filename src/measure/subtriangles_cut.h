/* Where a part of the source is cut, so that some of it lies over one face of the target. For *.simd.c files.
 * The constants are chosen; any values give a true bound. */
#pragma once
#include "measure/flat_triangle.h"

/* Cuts are made this much of the goal outside an edge, which spares most subtriangles some cuts. */
#define OVERHANG 0.33f
/* With per-face errors, subtriangles aim this far below the goal for their first steps, so that a face does
 * not just report the largest distance anywhere. */
#define EAGER_SHARE 0.25f

/* The points with x * normal_x + y * normal_y > offset, in flat coordinates, lie beyond `side`. */
typedef struct cut_line {
    simd normal_x, normal_y, offset;
    simd depth; /* of the face, behind the line */
    simd_int side;
} cut_line;

SIMD_INLINE simd beyond_line(const cut_line *line, simd3 at)
{
    return simd_fma(at.x, line->normal_x, simd_fma(at.y, line->normal_y, -line->offset));
}

SIMD_INLINE cut_line slope_of(const flat_triangles *flat, simd width, float sign)
{
    const simd height = flat->height;
    const simd unit = 1 / simd_sqrt(simd_fma(width, width, simd_fma(height, height, simd_of(FLT_MIN))));
    return (cut_line){sign * height * unit, width * unit, .offset = width * height * unit};
}

/* The line that parts `corner` from the face: along the side that it is farthest beyond, or else across the
 * tip, since a sharp tip's sides run on together for a long way. */
SIMD_INLINE cut_line choose_cut(const flat_triangles *flat, simd3 corner, simd overhang)
{
    const simd zero = {0}, length = flat->left + flat->right;
    /* Both slopes count: above the right angle of a sliver, the nearer one is the short side. */
    const cut_line left = slope_of(flat, flat->left, -1), right = slope_of(flat, flat->right, 1);
    const simd past_left = beyond_line(&left, corner), past_right = beyond_line(&right, corner),
               past_slope = simd_max(past_left, past_right);
    const simd_int base = -corner.y > past_slope, tip = simd_max(-corner.y, past_slope) <= 1.25f * overhang;
    const simd_int on_left = simd_select(tip, corner.x, past_right - past_left) < 0;
    const simd width = simd_select(on_left, flat->left, flat->right),
               sign = simd_select(on_left, simd_of(-1), simd_of(1));
    const cut_line slope = {simd_select(on_left, left.normal_x, right.normal_x),
                            simd_select(on_left, left.normal_y, right.normal_y),
                            .offset = simd_select(on_left, left.offset, right.offset)};
    const simd_int side = flat->base + (~base & (1 - on_left));
    return (cut_line){
        simd_select(tip, sign, simd_select(base, zero, slope.normal_x)),
        simd_keep(~tip, simd_select(base, simd_of(-1), slope.normal_y)),
        simd_select(tip, width, simd_select(base, zero, slope.offset)) + overhang,
        simd_select(tip, length, simd_select(base, flat->height, length * simd_abs(slope.normal_x))) +
            2 * overhang,
        side - ((side > 2) & 3)};
}

/* A part has nothing over the face if its corner that is `least` beyond the cut is this far out. */
SIMD_INLINE simd_int is_wholly_beyond(simd least, simd overhang)
{
    return least > -2 * overhang;
}

/* Cutting is of no use if the farthest corner is only this far `past` the cut. */
SIMD_INLINE simd_int is_barely_beyond(simd past, simd overhang)
{
    return past <= 0.2f * overhang;
}
