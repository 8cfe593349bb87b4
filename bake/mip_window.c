#include "bake/mip_window.h"

enum {
    TAPS = 4,
    LEAD = 2,             /* the most texels by which a box starts before the first */
    KEPT_ROWS = TAPS - 1, /* at the top of a level, for the boxes that wrap around from its bottom */
    BAND_TEXELS = 1 << 17,
    LEAST_BAND_SHIFT = 3 /* a band has whole rows at any reduction */
};

/* A level's own averaging widens a box of side s to the root of s * s + 2, so this much fits in the taps. */
static const float WIDEST_FOOTPRINT = 3.3F;

mip_shape mip_shape_of(const image_info *image, const sampler *sampler)
{
    mip_shape shape = {{image->width, image->height},
                       {sampler->wraps[0], sampler->wraps[1]},
                       sqrtf((float)image_texels(image)),
                       .band_shift = LEAST_BAND_SHIFT};
    while (image_halved(image->width, shape.top_level) > 1 ||
           image_halved(image->height, shape.top_level) > 1)
        shape.top_level++;
    while ((uint64_t)image->width << shape.band_shift < BAND_TEXELS)
        shape.band_shift++;
    return shape;
}

/* NaN becomes `least`. */
static float clamped(float value, float least, float most)
{
    value = value > least ? value : least;
    return value < most ? value : most;
}

static float wrapped(float coordinate, texture_wrap wrap)
{
    if (coordinate >= 0 && coordinate <= 1)
        return coordinate;
    if (wrap == WRAP_REPEAT)
        coordinate -= floorf(coordinate);
    if (wrap == WRAP_MIRROR)
        coordinate = 1 - fabsf(coordinate - 2 * floorf(coordinate / 2) - 1);
    return clamped(coordinate, 0, 1);
}

mip_box mip_box_at(const mip_shape *shape, float u, float v, float footprint, uint32_t *band)
{
    float side = footprint * shape->mean_side, scale = 256;
    unsigned level = 0;
    for (; side >= WIDEST_FOOTPRINT && level < shape->top_level; level++)
        side /= 2, scale /= 2;
    const uint32_t excess =
        (uint32_t)(128 * clamped(level ? sqrtf(side * side - 2) : side, 1, TAPS - 1)) - 128;
    const uint32_t lead = 256 * LEAD - 128 - excess;
    const uint32_t left =
        (uint32_t)(wrapped(u, shape->wraps[0]) * (float)shape->sides[0] * scale + 0.5F) + lead;
    const uint32_t top =
        (uint32_t)(wrapped(v, shape->wraps[1]) * (float)shape->sides[1] * scale + 0.5F) + lead;
    const uint32_t last_row = ((top / 256 + TAPS - LEAD) << level) - 1;
    const bool needs_bottom =
        last_row >= shape->sides[1] || (top < 256 * LEAD && shape->wraps[1] == WRAP_REPEAT);
    *band = (needs_bottom ? shape->sides[1] - 1 : last_row) >> shape->band_shift;
    return (mip_box){left & 0x1ffffff, top & 0x1ffffff, level & 31, excess & 511};
}

/* Rows after the kept ones take turns in a ring. */
static void level_open(mip_level *level, const mip_shape *shape, unsigned number, bool is_read, arena *arena)
{
    *level = (mip_level){0};
    for (int axis = 0; axis < 2; axis++) {
        const uint32_t side = image_halved(shape->sides[axis], number);
        level->sides[axis] = (int32_t)side;
        level->last_shares[axis] =
            (float)(shape->sides[axis] - ((side - 1) << number)) / (float)(1U << number);
    }
    const size_t width = (size_t)level->sides[0], height = (size_t)level->sides[1];
    const size_t kept = is_read ? KEPT_ROWS : 0;
    const size_t ring = is_read ? ((size_t)1 << shape->band_shift >> number) + TAPS + 1 : 2;
    float4 *texels = ARENA_NEW(arena, float4, width * (kept + ring < height ? kept + ring : height));
    level->rows = ARENA_NEW(arena, float4 *, height);
    for (size_t y = 0; y < height && !arena_failed(arena); y++)
        level->rows[y] = texels + width * (y < kept ? y : kept + (y - kept) % ring);
}

void mip_window_open(mip_window *window, const mip_shape *shape, texel_kind kind, unsigned first,
                     unsigned finest, unsigned last, arena *arena)
{
    *window = (mip_window){*shape, .first = first, .last = last};
    texel_table_fill(&window->table, kind);
    for (unsigned number = first; number <= last; number++)
        level_open(&window->levels[number], shape, number, number >= finest, arena);
}

/* Of the second of two texels in their average, where the first stands at `index`. */
static float second_weight(const mip_level *level, int axis, int32_t index)
{
    const int32_t after = level->sides[axis] - 1 - index;
    return after > 1 ? 0.5F : after ? level->last_shares[axis] / (1 + level->last_shares[axis]) : 0;
}

/* Makes the next row of `coarse` from the last two of `fine`. */
static void halve_rows(const mip_level *fine, mip_level *coarse)
{
    const int32_t y = 2 * coarse->rows_done, last = coarse->sides[0] - 1;
    const float down = second_weight(fine, 1, y), across = second_weight(fine, 0, 2 * last);
    const float4 *upper = fine->rows[y], *lower = fine->rows[fine->rows_done - 1];
    float4 *row = coarse->rows[coarse->rows_done++];
    for (int32_t x = 0; x < last; x++, upper += 2, lower += 2)
        row[x] = (upper[0] + upper[1]) * ((1 - down) / 2) + (lower[0] + lower[1]) * (down / 2);
    const int second = across > 0;
    row[last] = (upper[0] * (1 - across) + upper[second] * across) * (1 - down) +
                (lower[0] * (1 - across) + lower[second] * across) * down;
}

bool mip_window_add_row(mip_window *window, const uint8_t *row)
{
    mip_level *first = &window->levels[window->first];
    texels_to_linear(&window->table, row, (size_t)first->sides[0], first->rows[first->rows_done++]);
    const bool is_last = first->rows_done == first->sides[1];
    for (mip_level *level = first;
         level < window->levels + window->last && (is_last || level->rows_done % 2 == 0); level++)
        halve_rows(level, level + 1);
    return is_last || first->rows_done % (1 << (window->shape.band_shift - window->first)) == 0;
}

/* The part of each tap that the box covers, along one axis. */
static float4 coverage(uint32_t start, float side)
{
    const float from = (float)(start % 256) / 256, to = from + side;
    return (float4){1 - from, clamped(to - 1, 0, 1), clamped(to - 2, 0, 1), clamped(to - 3, 0, 1)};
}

static float4 weighted_sum(const float4 *a, const float4 *b, const float4 *c, const float4 *d, float4 weights)
{
    return (*a * weights[0] + *b * weights[1]) + (*c * weights[2] + *d * weights[3]);
}

static float4 sum_within(const mip_level *level, const int32_t first[2], const float4 weights[2])
{
    float4 rows[TAPS];
    for (int tap = 0; tap < TAPS; tap++) {
        const float4 *texels = level->rows[first[1] + tap] + first[0];
        rows[tap] = weighted_sum(texels, texels + 1, texels + 2, texels + 3, weights[0]);
    }
    return weighted_sum(rows, rows + 1, rows + 2, rows + 3, weights[1]);
}

/* It lowers the weights of a last column or row that the image only partly covers. */
static float4 sum_at_edge(const mip_level *level, const texture_wrap wraps[2], const int32_t first[2],
                          float4 weights[2])
{
    int32_t taps[2][TAPS];
    for (int axis = 0; axis < 2; axis++)
        for (int tap = 0; tap < TAPS; tap++) {
            taps[axis][tap] = wrap_index(first[axis] + tap, level->sides[axis], wraps[axis]);
            if (taps[axis][tap] == level->sides[axis] - 1)
                weights[axis][tap] *= level->last_shares[axis];
        }
    float4 rows[TAPS];
    for (int tap = 0; tap < TAPS; tap++) {
        const float4 *row = level->rows[taps[1][tap]];
        rows[tap] =
            weighted_sum(row + taps[0][0], row + taps[0][1], row + taps[0][2], row + taps[0][3], weights[0]);
    }
    return weighted_sum(rows, rows + 1, rows + 2, rows + 3, weights[1]);
}

float4 mip_window_average(const mip_window *window, mip_box box)
{
    const mip_level *level = &window->levels[box.level];
    const float side = 1 + (float)box.side / 128;
    const int32_t first[2] = {(int32_t)box.left / 256 - LEAD, (int32_t)box.top / 256 - LEAD};
    float4 weights[2] = {coverage(box.left, side), coverage(box.top, side)};
    const bool is_within = first[0] >= 0 && first[1] >= 0 && first[0] + TAPS < level->sides[0] &&
                           first[1] + TAPS < level->sides[1];
    const float4 sum = is_within ? sum_within(level, first, weights)
                                 : sum_at_edge(level, window->shape.wraps, first, weights);
    const float4 average = sum / ((weights[0][0] + weights[0][1] + weights[0][2] + weights[0][3]) *
                                  (weights[1][0] + weights[1][1] + weights[1][2] + weights[1][3]));
    return window->table.is_blended ? texel_unweighted(average) : average;
}
