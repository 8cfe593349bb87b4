/* The part of simd.h that differs for sixteen lanes. Each lane gives the bits that it would among eight. */
#pragma once

SIMD_INLINE simd simd_fma(simd a, simd b, simd c)
{
    return _mm512_fmadd_ps(a, b, c);
}

SIMD_INLINE simd simd_sqrt(simd a)
{
    return _mm512_sqrt_ps(a);
}

SIMD_INLINE simd simd_select(simd_int mask, simd yes, simd no)
{
    return (simd)((mask & (simd_int)yes) | (~mask & (simd_int)no));
}

SIMD_INLINE simd simd_min(simd a, simd b)
{
    return _mm512_min_ps(a, b);
}

SIMD_INLINE simd simd_max(simd a, simd b)
{
    return _mm512_max_ps(a, b);
}

SIMD_INLINE unsigned simd_bits(simd_int mask)
{
    return _mm512_movepi32_mask((__m512i)mask);
}

/* Transposes each quarter of four vectors as a 4 x 4 matrix. */
SIMD_INLINE simd4 simd_transpose(simd a, simd b, simd c, simd d)
{
    const simd ab_low = _mm512_unpacklo_ps(a, b), ab_high = _mm512_unpackhi_ps(a, b);
    const simd cd_low = _mm512_unpacklo_ps(c, d), cd_high = _mm512_unpackhi_ps(c, d);
    return (simd4){{_mm512_shuffle_ps(ab_low, cd_low, 0x44), _mm512_shuffle_ps(ab_low, cd_low, 0xee),
                    _mm512_shuffle_ps(ab_high, cd_high, 0x44)},
                   _mm512_shuffle_ps(ab_high, cd_high, 0xee)};
}

/* The entries of every fourth lane, from the one at `index`. */
SIMD_INLINE simd simd_gather_row(const float4 *table, size_t step, const uint32_t *index, size_t stride)
{
    simd row = _mm512_castps128_ps512(table[step * index[0]]);
    row = _mm512_insertf32x4(row, table[step * index[4 * stride]], 1);
    row = _mm512_insertf32x4(row, table[step * index[8 * stride]], 2);
    return _mm512_insertf32x4(row, table[step * index[12 * stride]], 3);
}

SIMD_INLINE void simd_store_row(simd row, float4 *vectors)
{
    vectors[0] = _mm512_castps512_ps128(row);
    vectors[4] = _mm512_extractf32x4_ps(row, 1);
    vectors[8] = _mm512_extractf32x4_ps(row, 2);
    vectors[12] = _mm512_extractf32x4_ps(row, 3);
}
