#include "bake/filter.h"

/* Eight texels in the form in which they can be added. A blended colour is multiplied by its weight, which
 * takes the place of alpha; see texels_to_linear. */
typedef struct light {
    simd channels[4];
} light;

SIMD_INLINE void add_light(light *sum, simd_int texels, simd share, texel_kind kind)
{
    const simd alpha = __builtin_convertvector(texels >> 24 & 255, simd);
    if (kind == TEXELS_BLENDED_COLOR)
        share *= LEAST_TEXEL_WEIGHT + (1 - LEAST_TEXEL_WEIGHT) / 255 * alpha;
    sum->channels[3] += kind == TEXELS_BLENDED_COLOR ? share : share * alpha;
#pragma GCC unroll 3
    for (int channel = 0; channel < 3; channel++) {
        const simd value = __builtin_convertvector(texels >> 8 * channel & 255, simd);
        sum->channels[channel] += share * (kind == TEXELS_DATA ? value : value * value);
    }
}

SIMD_INLINE simd_int bytes_of(simd value, int channel)
{
    typedef uint32_t simd_word __attribute__((vector_size(32)));
    const simd clamped = simd_clamp(value + 0.5f, simd_of(0), simd_of(255));
    return (simd_int)((simd_word) __builtin_convertvector(clamped, simd_int) << 8 * channel);
}

SIMD_INLINE simd_int texels_of(light sum, texel_kind kind)
{
    const simd last = sum.channels[3];
    const bool is_blended = kind == TEXELS_BLENDED_COLOR;
    simd_int texels =
        bytes_of(is_blended ? (last - LEAST_TEXEL_WEIGHT) * (255 / (1 - LEAST_TEXEL_WEIGHT)) : last, 3);
#pragma GCC unroll 3
    for (int channel = 0; channel < 3; channel++) {
        const simd value = is_blended ? sum.channels[channel] / last : sum.channels[channel];
        texels |= bytes_of(kind == TEXELS_DATA ? value : simd_sqrt(value), channel);
    }
    return texels;
}

SIMD_INLINE long long pair_at(const texel *pair)
{
    long long bits;
    memcpy(&bits, pair, sizeof bits);
    return bits;
}

SIMD_INLINE void add_pairs(light *sum, const texel *const *pairs, simd across, simd share, texel_kind kind)
{
    typedef long long four_pairs __attribute__((vector_size(32)));
    const simd a = (simd)(four_pairs){pair_at(pairs[0]), pair_at(pairs[1]), pair_at(pairs[4]),
                                      pair_at(pairs[5])},
               b = (simd)(four_pairs){pair_at(pairs[2]), pair_at(pairs[3]), pair_at(pairs[6]),
                                      pair_at(pairs[7])};
    add_light(sum, (simd_int)SIMD_SHUFFLE(a, b, 0, 2, 8, 10, 4, 6, 12, 14), share * (1 - across), kind);
    add_light(sum, (simd_int)SIMD_SHUFFLE(a, b, 1, 3, 9, 11, 5, 7, 13, 15), share * across, kind);
}

SIMD_INLINE void filter_as(const sample_taps *taps, size_t count, texel_kind kind, texel *colors)
{
    for (size_t i = 0; i < count; i += SIMD_WIDTH) {
        const simd across = simd_load(taps->across + i), down = simd_load(taps->down + i);
        light sum = {0};
        add_pairs(&sum, taps->uppers + i, across, 1 - down, kind);
        add_pairs(&sum, taps->lowers + i, across, down, kind);
        simd_store(colors + i, (simd)texels_of(sum, kind));
    }
}

void SIMD_NAME(filter_bilinear)(sample_taps *taps, size_t count, texel_kind kind, texel *colors)
{
    for (size_t i = count; i % SIMD_WIDTH; i++) {
        taps->uppers[i] = taps->lowers[i] = taps->uppers[0];
        taps->across[i] = taps->down[i] = 0;
    }
    if (kind == TEXELS_COLOR) /* nearly always, so it has its own loop */
        filter_as(taps, count, TEXELS_COLOR, colors);
    else
        filter_as(taps, count, kind, colors);
}

void SIMD_NAME(average_runs)(texel *colors, size_t count, size_t each, texel_kind kind)
{
    for (size_t first = 0; first < count; first += SIMD_WIDTH) {
        light sum = {0};
        for (size_t sample = 0; sample < each; sample++) {
            texel lanes[SIMD_WIDTH] = {0};
            for (size_t lane = 0; lane < SIMD_WIDTH && first + lane < count; lane++)
                lanes[lane] = colors[(first + lane) * each + sample];
            add_light(&sum, (simd_int)simd_load(lanes), simd_of(1 / (float)each), kind);
        }
        simd_store(colors + first, (simd)texels_of(sum, kind));
    }
}
