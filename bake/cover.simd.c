#include "bake/cover.h"
#include "bake/plane_lanes.h"

SIMD_INLINE void set_bits(uint64_t *bits, size_t begin, size_t end)
{
    for (; begin < end; begin += 64 - begin % 64)
        bits[begin / 64] |= UINT64_MAX >> (end - begin < 64 ? 64 - (end - begin) : 0) << begin % 64;
}

void SIMD_NAME(cover_cells)(const triangle2 *triangles, uint32_t count, float scale, point2 offset, int width,
                            int height, uint64_t *bits)
{
    for (const triangle2 *given = triangles; given < triangles + count; given++) {
        triangle2 triangle;
        point2 *at = triangle.at;
#pragma GCC unroll 3
        for (int corner = 0; corner < 3; corner++)
            at[corner] =
                (point2){given->at[corner].x * scale + offset.x, given->at[corner].y * scale + offset.y};
        const cell_range rows = cells_near(triangle_rows(&triangle), 1, height);
        for (int top = rows.begin; top < rows.end; top += SIMD_WIDTH) {
            const simd middles = lanes_from(top) + 0.5f;
            intervals spans = no_spans();
#pragma GCC unroll 3
            for (int side = 0; side < 3; side++)
                spans = spans_with_edge(spans, at[side], at[(side + 1) % 3],
                                        (intervals){middles - 1, middles + 1});
            const cell_ranges columns = lanes_near(spans, 1, width);
            const simd_int starts = (LANE_NUMBERS + top) * width, begins = starts + columns.begins,
                           ends = starts + columns.ends;
            for (int lane = 0; lane < SIMD_WIDTH && top + lane < rows.end; lane++)
                set_bits(bits, (size_t)begins[lane], (size_t)ends[lane]);
        }
    }
}
