#include "bake/resize.h"

void resizer_open(resizer *resizer, const image_info *image, unsigned reduction, texel_kind kind,
                  const uint32_t to[2], image_row_taker *take, void *context, arena *arena)
{
    const uint32_t width = image_halved(image->width, reduction);
    const double scale = 1 << reduction;
    *resizer = (struct resizer){kind,
                                .from = {width, image_halved(image->height, reduction)},
                                .to = {to[0], to[1]},
                                .steps = {image->width / scale / to[0], image->height / scale / to[1]},
                                .row = ARENA_NEW(arena, float4, width),
                                .sums = ARENA_ZEROED(arena, float4, width),
                                .averages = ARENA_NEW(arena, float4, to[0]),
                                .bytes = arena_take(arena, to[0], 4),
                                .take = take,
                                .context = context};
    texel_table_fill(&resizer->table, kind);
}

static void give_row(resizer *resizer)
{
    const double step = resizer->steps[0];
    const float share = (float)(1 / (step * resizer->steps[1]));
    const float4 *sums = resizer->sums;
    for (uint32_t x = 0; x < resizer->to[0]; x++) {
        const double begin = x * step, end = (x + 1) * step;
        const uint32_t first = (uint32_t)begin,
                       last = end < resizer->from[0] ? (uint32_t)end : resizer->from[0] - 1;
        float4 sum = sums[last] * (float)(end - last) - sums[first] * (float)(begin - first);
        for (uint32_t i = first; i < last; i++)
            sum += sums[i];
        resizer->averages[x] = sum * share;
    }
    texels_from_linear(resizer->kind, resizer->averages, resizer->to[0], resizer->bytes);
    resizer->take(resizer->context, resizer->bytes);
    resizer->rows_given++;
}

void resizer_add_row(void *context, const uint8_t *row)
{
    resizer *resizer = context;
    const uint32_t width = resizer->from[0];
    texels_to_linear(&resizer->table, row, width, resizer->row);
    const double room = (resizer->rows_given + 1) * resizer->steps[1] - resizer->rows_taken++;
    const float within = room < 1 ? (float)room : 1;
    for (uint32_t x = 0; x < width; x++)
        resizer->sums[x] += resizer->row[x] * within;
    /* Rounding must neither end the last new row early nor leave it open. */
    const bool is_last = resizer->rows_taken == resizer->from[1];
    if (room <= 1 && resizer->rows_given + 1 < resizer->to[1]) {
        give_row(resizer);
        for (uint32_t x = 0; x < width; x++)
            resizer->sums[x] = resizer->row[x] * (1 - within);
    }
    if (is_last)
        give_row(resizer);
}
