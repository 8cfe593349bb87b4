/* A chamfer distance transform (Borgefors, 1986) that carries the nearest texel's colour along. */
#include "bake/gutters.h"
#include <stddef.h>

enum { STRAIGHT = 2, DIAGONAL = 3, FAR = STRAIGHT * GUTTER_REACH };

static void start_gaps(texel *texels, uint8_t *distances, size_t count)
{
    enum { STRIDE = 13 }; /* of the texels that the mean is taken from */
    uint64_t sums[4] = {0}, covered = 0;
    for (size_t i = 0; i < count; i += STRIDE) {
        for (int channel = 0; channel < 4 && !distances[i]; channel++)
            sums[channel] += texels[i].channels[channel];
        covered += !distances[i];
    }
    texel mean;
    for (int channel = 0; channel < 4; channel++)
        mean.channels[channel] = (uint8_t)(covered ? sums[channel] / covered : 128);
    for (size_t i = 0; i < count; i++) {
        texels[i] = distances[i] ? mean : texels[i];
        distances[i] = distances[i] ? FAR : 0;
    }
}

/* From the first texel to the last, or with a `step` of -1 from the last to the first. */
static void sweep(texel *texels, uint8_t *distances, ptrdiff_t width, ptrdiff_t height, ptrdiff_t step)
{
    const ptrdiff_t behind[4] = {step, step * (width + 1), step * width, step * (width - 1)};
    static const int costs[4] = {STRAIGHT, DIAGONAL, STRAIGHT, DIAGONAL};
    ptrdiff_t at = step > 0 ? 0 : width * height - 1;
    for (ptrdiff_t row = 0; row < height; row++) {
        for (ptrdiff_t column = 0; column < width; column++, at += step) {
            if (!distances[at])
                continue;
            const bool exists[4] = {column > 0, row > 0 && column > 0, row > 0,
                                    row > 0 && column + 1 < width};
            int least = distances[at];
            ptrdiff_t nearest = at;
            for (int i = 0; i < 4; i++) {
                const int distance = exists[i] ? distances[at - behind[i]] + costs[i] : FAR;
                nearest = distance < least ? at - behind[i] : nearest;
                least = distance < least ? distance : least;
            }
            distances[at] = (uint8_t)least;
            texels[at] = texels[nearest];
        }
    }
}

void fill_gutters(texel *texels, uint8_t *is_gap, uint32_t width, uint32_t height)
{
    start_gaps(texels, is_gap, (size_t)width * height);
    sweep(texels, is_gap, width, height, 1);
    sweep(texels, is_gap, width, height, -1);
}
