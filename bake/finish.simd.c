/* Plain loops, which the compiler turns into vector code. */
#include "bake/finish.h"
#include <string.h>

typedef uint32_t texel_bits __attribute__((may_alias));

/* A filter of the opposite variance. Without it each level would be blurred once more than the last. Only
 * texels within charts change, since their neighbours are their chart's own. `rows` has room for two. */
static void sharpen(const filled_atlas *atlas, texel *image, texel *rows)
{
    const size_t width = atlas->width, size = width * sizeof(texel);
    const int16_t weight = (int16_t)(128 * atlas->blur + 0.5f); /* of each neighbour, in 256ths */
    uint8_t *restrict above = (uint8_t *)rows, *restrict sharp = (uint8_t *)(rows + width);
    if (weight && width)
        memcpy(above, image, size);
    for (size_t y = 1; weight && y + 1 < atlas->height; y++) {
        const uint8_t *row = (const uint8_t *)(image + y * width);
        for (size_t at = sizeof(texel); at < size - sizeof(texel); at++) {
            const int16_t excess = (int16_t)(4 * row[at] - row[at - sizeof(texel)] - row[at + sizeof(texel)] -
                                             above[at] - row[at + size]);
            const int16_t value = (int16_t)(row[at] + ((int16_t)(excess * weight + 128) >> 8)),
                          positive = value > 0 ? value : 0;
            sharp[at] = (uint8_t)(positive < UINT8_MAX ? positive : UINT8_MAX);
        }
        memcpy(above, row, size);
        texel_bits *own = (texel_bits *)image + y * width;
        const uint8_t *restrict distances = atlas->distances + y * width;
        for (size_t x = 1; x + 1 < width; x++)
            own[x] ^= (own[x] ^ ((const texel_bits *)sharp)[x]) & -(uint32_t)(distances[x] == 0);
    }
}

/* For each square of four texels in a pair of rows, the one that is nearest to a chart. */
static void halve_rows(const texel_bits *restrict texels, const uint8_t *restrict distances, size_t width,
                       texel_bits *restrict squares, uint8_t *restrict is_gap)
{
    for (size_t x = 0; x < width / 2; x++) {
        uint32_t nearest = texels[2 * x], least = distances[2 * x];
#pragma GCC unroll 3
        for (size_t other = 1; other < 4; other++) {
            const size_t at = 2 * x + other % 2 + other / 2 * width;
            const uint32_t own = texels[at], distance = distances[at];
            nearest = distance < least ? own : nearest;
            least = distance < least ? distance : least;
        }
        squares[x] = nearest;
        is_gap[x] = least == UINT8_MAX;
    }
}

/* Each aligned square of four texels is one chart's, so the gaps are filled at half the size. */
static void fill_gaps(const filled_atlas *atlas, texel *image, texel *squares, uint8_t *is_gap)
{
    const size_t width = atlas->width;
    const uint8_t *distances = atlas->distances;
    for (size_t row = 0; row < width * atlas->height; row += 2 * width)
        halve_rows((texel_bits *)image + row, distances + row, width, (texel_bits *)squares + row / 4,
                   is_gap + row / 4);
    fill_gutters(squares, is_gap, atlas->width / 2, atlas->height / 2);
    for (size_t y = 0; y < atlas->height; y++) {
        texel_bits *restrict own = (texel_bits *)image + y * width;
        const texel_bits *restrict half = (const texel_bits *)squares + y / 2 * (width / 2);
        const uint8_t *restrict row = distances + y * width;
        for (size_t x = 0; x < width / 2; x++) {
            own[2 * x] ^= (own[2 * x] ^ half[x]) & -(uint32_t)(row[2 * x] == UINT8_MAX);
            own[2 * x + 1] ^= (own[2 * x + 1] ^ half[x]) & -(uint32_t)(row[2 * x + 1] == UINT8_MAX);
        }
    }
}

void SIMD_NAME(finish_image)(const filled_atlas *atlas, texel *image, texel *squares, uint8_t *is_gap)
{
    fill_gaps(atlas, image, squares, is_gap);
    sharpen(atlas, image, squares);
}
