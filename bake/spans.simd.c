/* Most faces are a few texels wide, so eight rows are measured at once, and each is written as one vector. */
#include "bake/spans.h"

static const float OVERLAP = 1e-3f; /* in texels, so that rounding leaves none between two faces */

/* The first whole number that is at least each value, from 0 to `most`. */
SIMD_INLINE simd_int whole_above(simd value, uint32_t most)
{
    const simd clamped = simd_clamp(value, simd_of(0), simd_of((float)most));
    const simd_int whole = __builtin_convertvector(clamped, simd_int);
    return whole - (__builtin_convertvector(whole, simd) < clamped);
}

/* Narrows the spans to where a weight that is `weights` at `origin` is not negative. */
SIMD_INLINE void narrow(simd weights, float rise, float origin, simd *lower, simd *upper)
{
    const simd zero = origin - weights / rise, rises = simd_of(rise);
    *lower = simd_select(rises > 1e-12f, simd_max(zero, *lower), *lower);
    *upper = simd_select(rises < -1e-12f, simd_min(zero, *upper), *upper);
}

void SIMD_NAME(list_texels)(texel_list *list, const face_slopes *slopes)
{
    const point2 origin = slopes->triangle.at[0], second = slopes->second, third = slopes->third;
    const interval heights = triangle_rows(&slopes->triangle), widths = triangle_columns(&slopes->triangle);
    const simd_int rows = whole_above((simd){heights.lower - OVERLAP, heights.upper + OVERLAP}, list->height);
    const simd lanes = __builtin_convertvector(LANE_NUMBERS, simd);
    sample_list *middles = &list->middles;
    size_t count = middles->count;
    for (int32_t top = rows[0]; top < rows[1] && (second.x != 0 || third.x != 0); top += SIMD_WIDTH) {
        const simd y = lanes + ((float)top - origin.y), seconds = y * second.y, thirds = y * third.y;
        simd lower = simd_of(widths.lower), upper = simd_of(widths.upper);
        narrow(1 - seconds - thirds, -second.x - third.x, origin.x, &lower, &upper);
        narrow(seconds, second.x, origin.x, &lower, &upper);
        narrow(thirds, third.x, origin.x, &lower, &upper);
        const simd_int begins = whole_above(lower - OVERLAP, list->width),
                       ends = whole_above(upper + OVERLAP, list->width);
        for (int32_t row = 0; row < SIMD_WIDTH && top + row < rows[1]; row++) {
            int32_t column = begins[row];
            do {
                const simd x = lanes + ((float)column - origin.x);
                simd_store(middles->faces + count, (simd)((simd_int){0} + (int32_t)slopes->face));
                simd_store(middles->seconds + count, seconds[row] + x * second.x);
                simd_store(middles->thirds + count, thirds[row] + x * third.x);
                simd_store(list->places + count,
                           (simd)(LANE_NUMBERS + ((top + row) * (int32_t)list->width + column)));
                const int32_t left = ends[row] - column;
                count += (size_t)(left < 0 ? 0 : left < SIMD_WIDTH ? left : SIMD_WIDTH);
                if (count > SAMPLE_BATCH - SIMD_WIDTH) {
                    middles->count = count;
                    list->flush(list);
                    count = 0;
                }
            } while ((column += SIMD_WIDTH) < ends[row]);
        }
    }
    middles->count = count;
}
