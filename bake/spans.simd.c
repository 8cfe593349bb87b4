/* Most faces are a few texels wide, so eight rows are measured at once, and each is written as one vector. */
#include "bake/spans.h"
#include "bake/plane_lanes.h"
#include "measure/packing.h"
#include <endian.h>

static const float OVERLAP = 1e-3f; /* in texels, so that rounding leaves none between two faces */
static const float GUTTER = 0.99f;  /* in texels: as far as a bilinear filter reads past a chart */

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

/* For a vector more than the `count` that the list has. Gives how many it has then. */
SIMD_INLINE size_t make_room(texel_list *list, size_t count)
{
    if (count <= SAMPLE_BATCH - SIMD_WIDTH)
        return count;
    list->middles.count = count;
    list->flush(list);
    return 0;
}

/* Of the first `count`, which is at most a vector. */
SIMD_INLINE void clear_distances(uint8_t *distances, size_t count)
{
    typedef uint64_t eight_bytes __attribute__((aligned(1), may_alias));
    *(eight_bytes *)distances &= htole64(UINT64_MAX << 4 * count << 4 * count);
}

void SIMD_NAME(list_texels)(texel_list *list, const face_slopes *slopes)
{
    const point2 origin = slopes->triangle.at[0], second = slopes->second, third = slopes->third;
    const interval heights = triangle_rows(&slopes->triangle), widths = triangle_columns(&slopes->triangle);
    const simd_int rows = whole_above((simd){heights.lower - OVERLAP, heights.upper + OVERLAP}, list->height);
    const simd lanes = lanes_from(0);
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
                const int32_t place = (top + row) * (int32_t)list->width + column, left = ends[row] - column;
                const size_t added = (size_t)(left < 0 ? 0 : left < SIMD_WIDTH ? left : SIMD_WIDTH);
                simd_store(list->places + count, (simd)(LANE_NUMBERS + place));
                clear_distances(list->distances + place, added);
                count = make_room(list, count + added);
            } while ((column += SIMD_WIDTH) < ends[row]);
        }
    }
    middles->count = count;
}

/* Lowers the `known` distances in the lanes that are `within`, and gives those that were higher. */
SIMD_INLINE unsigned lower_distances(uint8_t *known, simd squares, simd_int within)
{
    enum { STEPS_PER_TEXEL = 100 };
    typedef uint8_t simd_bytes __attribute__((vector_size(SIMD_WIDTH), aligned(1), may_alias));
    const simd_bytes old = *(simd_bytes *)known;
    const simd_int before = {old[0], old[1], old[2], old[3], old[4], old[5], old[6], old[7]},
                   own = 1 + __builtin_convertvector(simd_min(STEPS_PER_TEXEL * squares, simd_of(UINT8_MAX)),
                                                     simd_int),
                   is_nearer = within & (own < before);
    typedef uint8_t all_bytes __attribute__((vector_size(sizeof(simd))));
    const all_bytes least = (all_bytes)simd_select(is_nearer, (simd)own, (simd)before);
    *(simd_bytes *)known = SIMD_SHUFFLE(least, least, 0, 4, 8, 12, 16, 20, 24, 28);
    return simd_bits(is_nearer);
}

void SIMD_NAME(list_beside)(texel_list *list, local_index face, const triangle2 *triangle, int side)
{
    const point2 from = triangle->at[side], to = triangle->at[(side + 1) % 3],
                 edge = {to.x - from.x, to.y - from.y};
    const float length = edge.x * edge.x + edge.y * edge.y, factor = length > 1e-12f ? 1 / length : 0;
    const point2 start = {side == 1, side == 2},
                 step = {(float)(side == 0) - start.x, (float)(side == 1) - start.y};
    const int width = (int)list->width;
    const cell_range rows = cells_near(interval_with((interval){from.y + 0.5f, from.y + 0.5f}, to.y + 0.5f),
                                       GUTTER, (int)list->height);
    sample_list *middles = &list->middles;
    size_t count = middles->count;
    for (int top = rows.begin; top < rows.end; top += SIMD_WIDTH) {
        const simd y = lanes_from(top);
        const intervals spans = spans_with_edge(no_spans(), from, to, (intervals){y - GUTTER, y + GUTTER});
        const cell_ranges columns =
            lanes_near((intervals){spans.lower + 0.5f, spans.upper + 0.5f}, GUTTER, width);
        for (int row = 0; row < SIMD_WIDTH && top + row < rows.end; row++) {
            for (int column = columns.begins[row]; column < columns.ends[row]; column += SIMD_WIDTH) {
                const int place = (top + row) * width + column;
                const simd across = lanes_from(column) - from.x, down = simd_of(y[row] - from.y),
                           share =
                               simd_clamp((across * edge.x + down * edge.y) * factor, simd_of(0), simd_of(1)),
                           gap_x = across - share * edge.x, gap_y = down - share * edge.y;
                const unsigned nearer =
                    lower_distances(list->distances + place, gap_x * gap_x + gap_y * gap_y,
                                    LANE_NUMBERS < columns.ends[row] - column);
                const simd shares = simd_permute(share, packing_of(nearer));
                simd_store(middles->faces + count, (simd)((simd_int){0} + (int32_t)face));
                simd_store(middles->seconds + count, start.x + shares * step.x);
                simd_store(middles->thirds + count, start.y + shares * step.y);
                count = make_room(list, append_lanes(list->places, count, LANE_NUMBERS + place, nearer));
            }
        }
    }
    middles->count = count;
}
