/* What plane.h tells of one row, for a vector of rows. For *.simd.c files. */
#pragma once
#include "bake/plane.h"
#include "mesh/simd.h"

typedef struct intervals {
    simd lower, upper;
} intervals;

typedef struct cell_ranges {
    simd_int begins, ends;
} cell_ranges;

SIMD_INLINE simd lanes_from(int32_t first)
{
    return __builtin_convertvector(LANE_NUMBERS + first, simd);
}

/* As cells_near. */
SIMD_INLINE cell_ranges lanes_near(intervals ranges, float reach, int count)
{
    const simd zero = {0}, most = simd_of((float)count);
    return (cell_ranges){
        __builtin_convertvector(simd_clamp(ranges.lower - reach + 0.5f, zero, most), simd_int),
        __builtin_convertvector(simd_clamp(ranges.upper + reach + 0.5f, zero, most), simd_int)};
}

/* Widens `spans` by the x of the edge's points whose y is in `slabs`. */
SIMD_INLINE intervals spans_with_edge(intervals spans, point2 from, point2 to, intervals slabs)
{
    const simd_int rises = simd_of(from.y) < to.y;
    const simd low_x = simd_select(rises, simd_of(from.x), simd_of(to.x)),
               high_x = simd_select(rises, simd_of(to.x), simd_of(from.x)),
               low_y = simd_min(simd_of(from.y), simd_of(to.y)),
               high_y = simd_max(simd_of(from.y), simd_of(to.y));
    const simd width = high_x - low_x, height = high_y - low_y;
    const simd first =
                   simd_select(low_y < slabs.lower, low_x + width * ((slabs.lower - low_y) / height), low_x),
               last = simd_select(high_y > slabs.upper, low_x + width * ((slabs.upper - low_y) / height),
                                  high_x);
    const simd_int misses = (high_y < slabs.lower) | (low_y > slabs.upper);
    return (intervals){simd_select(misses, spans.lower, simd_min(simd_min(first, last), spans.lower)),
                       simd_select(misses, spans.upper, simd_max(simd_max(first, last), spans.upper))};
}

SIMD_INLINE intervals no_spans(void)
{
    return (intervals){simd_of(INFINITY), simd_of(-INFINITY)};
}
