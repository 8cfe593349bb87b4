/* Averaging texels quickly. Squares stand in for linear light: an even mix of black and white gives 180 for
 * sRGB's 188, and an even colour stays as it is. */
#pragma once
#include "bake/gutters.h"
#include "bake/materials.h"

typedef int32_t int4 __attribute__((vector_size(16)));
typedef uint16_t short8 __attribute__((vector_size(16)));
typedef uint8_t byte16 __attribute__((vector_size(16)));

/* The two texels at `pair`, from 0 to 255. Interleaving with zeros is one instruction on any processor. */
SIMD_INLINE void load_pair(const texel *pair, float4 *first, float4 *second)
{
    typedef uint64_t long2 __attribute__((vector_size(16)));
    uint64_t bits;
    memcpy(&bits, pair, sizeof bits);
    const short8 wide = (short8)SIMD_SHUFFLE((byte16)(long2){bits, 0}, (byte16){0}, 0, 16, 1, 17, 2, 18, 3,
                                             19, 4, 20, 5, 21, 6, 22, 7, 23);
    *first = __builtin_convertvector((int4)SIMD_SHUFFLE(wide, (short8){0}, 0, 8, 1, 9, 2, 10, 3, 11), float4);
    *second =
        __builtin_convertvector((int4)SIMD_SHUFFLE(wide, (short8){0}, 4, 12, 5, 13, 6, 14, 7, 15), float4);
}

/* The form in which texels can be added. */
SIMD_INLINE float4 light_of(float4 bytes, texel_kind kind)
{
    if (kind == TEXELS_DATA)
        return bytes;
    if (kind == TEXELS_COLOR)
        return bytes * bytes;
    return texel_weighted(bytes * (float4){bytes[0], bytes[1], bytes[2], 1.0f / 255});
}

SIMD_INLINE texel texel_of(float4 light, texel_kind kind)
{
    if (kind == TEXELS_BLENDED_COLOR) {
        light = texel_unweighted(light);
        light[3] *= 255 * 255 * light[3];
    }
    for (int channel = 0; kind != TEXELS_DATA && channel < 4; channel++)
        light[channel] = sqrtf(light[channel]);
    const int4 whole = __builtin_convertvector(light + 0.5f, int4);
    const uint32_t bits =
        (uint32_t)whole[0] | (uint32_t)whole[1] << 8 | (uint32_t)whole[2] << 16 | (uint32_t)whole[3] << 24;
    texel result;
    memcpy(&result, &bits, sizeof result);
    return result;
}

/* Between the four texels whose top left one is at `corner`. */
SIMD_INLINE texel filter_bilinear(const texel *corner, size_t stride, float across, float down,
                                  texel_kind kind)
{
    float4 taps[4];
    load_pair(corner, &taps[0], &taps[1]);
    load_pair(corner + stride, &taps[2], &taps[3]);
    const float4 upper = light_of(taps[0], kind) * (1 - across) + light_of(taps[1], kind) * across,
                 lower = light_of(taps[2], kind) * (1 - across) + light_of(taps[3], kind) * across;
    return texel_of(upper * (1 - down) + lower * down, kind);
}

static inline texel_kind kind_of_map(map_kind kind, bool is_blended)
{
    return kind == MAP_BASE && is_blended ? TEXELS_BLENDED_COLOR
           : kind <= MAP_COLOR            ? TEXELS_COLOR
                                          : TEXELS_DATA;
}
