/* The part of simd.h that differs on AArch64, where eight lanes are two registers. Clang splits all of C's
 * operators that way. GCC 12 splits the arithmetic, but compares and shuffles lane by lane. */
#pragma once
#include <arm_neon.h>

typedef union simd_halves {
    simd whole;
    float32x4_t halves[2];
} simd_halves;

SIMD_INLINE float32x4_t simd_half(simd a, int half)
{
    return (simd_halves){a}.halves[half];
}

SIMD_INLINE simd simd_pair(float4 low, float4 high)
{
    return (simd_halves){.halves = {low, high}}.whole;
}

/* Joins what the expression gives where `half` is 0 and where it is 1. */
#define BY_HALVES(...)                                                                                       \
    simd_pair(({                                                                                             \
                  enum { half = 0 };                                                                         \
                  __VA_ARGS__;                                                                               \
              }),                                                                                            \
              ({                                                                                             \
                  enum { half = 1 };                                                                         \
                  __VA_ARGS__;                                                                               \
              }))
#define HALF(a) simd_half((simd)(a), half)

#define SHUFFLE_HALVES(a, b, ...) BY_HALVES(SIMD_SHUFFLE(HALF(a), HALF(b), __VA_ARGS__))

SIMD_INLINE simd simd_fma(simd a, simd b, simd c)
{
    return BY_HALVES(vfmaq_f32(HALF(c), HALF(a), HALF(b)));
}

SIMD_INLINE simd simd_sqrt(simd a)
{
    return BY_HALVES(vsqrtq_f32(HALF(a)));
}

SIMD_INLINE simd simd_select(simd_int mask, simd yes, simd no)
{
    return BY_HALVES(vbslq_f32((uint32x4_t)HALF(mask), HALF(yes), HALF(no)));
}

/* NEON's own minimum and maximum treat NaN and -0 otherwise than x86's do. */
SIMD_INLINE simd simd_min(simd a, simd b)
{
    return BY_HALVES(vbslq_f32(vcltq_f32(HALF(a), HALF(b)), HALF(a), HALF(b)));
}

SIMD_INLINE simd simd_max(simd a, simd b)
{
    return BY_HALVES(vbslq_f32(vcgtq_f32(HALF(a), HALF(b)), HALF(a), HALF(b)));
}

SIMD_INLINE unsigned simd_bits(simd_int mask)
{
    const int16x8_t signs =
        vuzp2q_s16((int16x8_t)simd_half((simd)mask, 0), (int16x8_t)simd_half((simd)mask, 1));
    return vaddvq_u16(vcltzq_s16(signs) & (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128});
}

SIMD_INLINE simd simd_permute(simd a, simd_int from)
{
    const uint8x16x2_t bytes = {{(uint8x16_t)simd_half(a, 0), (uint8x16_t)simd_half(a, 1)}};
    return BY_HALVES(
        (float32x4_t)vqtbl2q_u8(bytes, (uint8x16_t)(((int32x4_t)HALF(from) & 7) * 0x04040404 + 0x03020100)));
}

SIMD_INLINE simd simd_swap_halves(simd a)
{
    return simd_pair(simd_half(a, 1), simd_half(a, 0));
}
