/* Eight floats at a time, or sixteen in a wide build, for *.simd.c files. Every operation gives the same bits
 * in every build: fused multiply-adds are written out, and nothing is approximate. Arithmetic and comparisons
 * use C's operators; a comparison gives a mask, with all bits set in the lanes where it holds. */
#pragma once
#include "mesh/dispatch.h"
#include <math.h>
#include <stdint.h>
#include <string.h>
#if defined SIMD_AVX2 || defined SIMD_AVX512
#include <immintrin.h>
#endif

enum { WIDEST_SIMD = 16 };
#ifdef SIMD_AVX512
enum { SIMD_WIDTH = WIDEST_SIMD };
#define EACH_LANE 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#else
enum { SIMD_WIDTH = 8 };
#define EACH_LANE 0, 1, 2, 3, 4, 5, 6, 7
#endif

typedef float simd __attribute__((vector_size(4 * SIMD_WIDTH)));
typedef int32_t simd_int __attribute__((vector_size(4 * SIMD_WIDTH)));
typedef float float4 __attribute__((vector_size(16))); /* a point and one more word, as arrays hold them */

typedef struct simd3 {
    simd x, y, z;
} simd3;

typedef struct simd4 {
    simd3 xyz;
    simd w;
} simd4;

#define SIMD_INLINE static inline __attribute__((always_inline))
#define LANE_NUMBERS ((simd_int){EACH_LANE})
#define LANE_INDICES ((const uint32_t[]){EACH_LANE})
#define SIMD_SHUFFLE __builtin_shufflevector

SIMD_INLINE simd simd_of(float value)
{
    return value - (simd){0};
}

#if defined SIMD_AVX512
#include "mesh/simd_avx512.h"
#elif defined __aarch64__
#include "mesh/simd_neon.h"
#elif defined SIMD_AVX2

SIMD_INLINE simd simd_fma(simd a, simd b, simd c)
{
    return _mm256_fmadd_ps(a, b, c);
}

SIMD_INLINE simd simd_sqrt(simd a)
{
    return _mm256_sqrt_ps(a);
}

SIMD_INLINE simd simd_select(simd_int mask, simd yes, simd no)
{
    return _mm256_blendv_ps(no, yes, (simd)mask);
}

SIMD_INLINE simd simd_min(simd a, simd b)
{
    return _mm256_min_ps(a, b);
}

SIMD_INLINE simd simd_max(simd a, simd b)
{
    return _mm256_max_ps(a, b);
}

SIMD_INLINE unsigned simd_bits(simd_int mask)
{
    return (unsigned)_mm256_movemask_ps((simd)mask);
}

SIMD_INLINE simd simd_permute(simd a, simd_int from)
{
    return _mm256_permutevar8x32_ps(a, (__m256i)from);
}

SIMD_INLINE simd simd_pair(float4 low, float4 high)
{
    return _mm256_insertf128_ps(_mm256_castps128_ps256(low), high, 1);
}

#else

SIMD_INLINE simd simd_fma(simd a, simd b, simd c)
{
    for (int lane = 0; lane < SIMD_WIDTH; lane++)
        c[lane] = fmaf(a[lane], b[lane], c[lane]);
    return c;
}

SIMD_INLINE simd simd_sqrt(simd a)
{
    for (int lane = 0; lane < SIMD_WIDTH; lane++)
        a[lane] = sqrtf(a[lane]);
    return a;
}

SIMD_INLINE simd simd_select(simd_int mask, simd yes, simd no)
{
    return (simd)((mask & (simd_int)yes) | (~mask & (simd_int)no));
}

/* Both give `b` where either is NaN. */
SIMD_INLINE simd simd_min(simd a, simd b)
{
    return simd_select(a < b, a, b);
}

SIMD_INLINE simd simd_max(simd a, simd b)
{
    return simd_select(a > b, a, b);
}

/* One bit for each lane of a mask. */
SIMD_INLINE unsigned simd_bits(simd_int mask)
{
    unsigned bits = 0;
    for (int lane = 0; lane < SIMD_WIDTH; lane++)
        bits |= (unsigned)(mask[lane] < 0) << lane;
    return bits;
}

/* Lane i takes lane from[i], modulo 8. */
SIMD_INLINE simd simd_permute(simd a, simd_int from)
{
    simd result = a;
    for (int lane = 0; lane < SIMD_WIDTH; lane++)
        result[lane] = a[from[lane] & (SIMD_WIDTH - 1)];
    return result;
}

SIMD_INLINE simd simd_pair(float4 low, float4 high)
{
    return SIMD_SHUFFLE(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

#endif

#ifndef SIMD_AVX512

#ifndef __aarch64__

/* The same shuffle in each half: 0 to 3 name the lanes of a's, and 4 to 7 those of b's. */
#define SHUFFLE_HALVES(a, b, i, j, k, l)                                                                     \
    SIMD_SHUFFLE(a, b, LOW_LANE(i), LOW_LANE(j), LOW_LANE(k), LOW_LANE(l), LOW_LANE(i) + 4, LOW_LANE(j) + 4, \
                 LOW_LANE(k) + 4, LOW_LANE(l) + 4)
#define LOW_LANE(i) ((i) + ((i)&4))

SIMD_INLINE float4 simd_half(simd a, int half)
{
    return half ? SIMD_SHUFFLE(a, a, 4, 5, 6, 7) : SIMD_SHUFFLE(a, a, 0, 1, 2, 3);
}

SIMD_INLINE simd simd_swap_halves(simd a)
{
    return SIMD_SHUFFLE(a, a, 4, 5, 6, 7, 0, 1, 2, 3);
}

#endif

/* These three put the sum, the least or the greatest of the lanes in every lane. */
SIMD_INLINE simd simd_sum(simd a)
{
    a += simd_swap_halves(a);
    a += SHUFFLE_HALVES(a, a, 2, 3, 0, 1);
    return a + SHUFFLE_HALVES(a, a, 1, 0, 3, 2);
}

SIMD_INLINE simd simd_least(simd a)
{
    a = simd_min(a, simd_swap_halves(a));
    a = simd_min(a, SHUFFLE_HALVES(a, a, 2, 3, 0, 1));
    return simd_min(a, SHUFFLE_HALVES(a, a, 1, 0, 3, 2));
}

SIMD_INLINE simd simd_greatest(simd a)
{
    return -simd_least(-a);
}

/* Transposes each half of four vectors as a 4 x 4 matrix. */
SIMD_INLINE simd4 simd_transpose(simd a, simd b, simd c, simd d)
{
    const simd ab_low = SHUFFLE_HALVES(a, b, 0, 4, 1, 5);
    const simd ab_high = SHUFFLE_HALVES(a, b, 2, 6, 3, 7);
    const simd cd_low = SHUFFLE_HALVES(c, d, 0, 4, 1, 5);
    const simd cd_high = SHUFFLE_HALVES(c, d, 2, 6, 3, 7);
    return (simd4){{SHUFFLE_HALVES(ab_low, cd_low, 0, 1, 4, 5), SHUFFLE_HALVES(ab_low, cd_low, 2, 3, 6, 7),
                    SHUFFLE_HALVES(ab_high, cd_high, 0, 1, 4, 5)},
                   SHUFFLE_HALVES(ab_high, cd_high, 2, 3, 6, 7)};
}

/* The entries of every fourth lane, from the one at `index`. */
SIMD_INLINE simd simd_gather_row(const float4 *table, size_t step, const uint32_t *index, size_t stride)
{
    return simd_pair(table[step * index[0]], table[step * index[4 * stride]]);
}

SIMD_INLINE void simd_store_row(simd row, float4 *vectors)
{
    vectors[0] = simd_half(row, 0);
    vectors[4] = simd_half(row, 1);
}

#endif

/* Unaligned, and free to run into an arena's slack. */
typedef float unaligned_simd __attribute__((vector_size(4 * SIMD_WIDTH), aligned(4), may_alias));

static inline __attribute__((no_sanitize("address"))) simd simd_load(const void *from)
{
    return *(const unaligned_simd *)from;
}

SIMD_INLINE void simd_store(void *to, simd a)
{
    *(unaligned_simd *)to = a;
}

/* `a` where the mask holds, zero elsewhere. */
SIMD_INLINE simd simd_keep(simd_int mask, simd a)
{
    return (simd)(mask & (simd_int)a);
}

SIMD_INLINE simd simd_abs(simd a)
{
    return (simd)((simd_int)a & INT32_MAX);
}

SIMD_INLINE simd simd_clamp(simd a, simd least, simd most)
{
    return simd_min(simd_max(a, least), most);
}

/* Lane i takes table[step * index[stride * i]]. Plain loads and shuffles beat the gather instructions. */
SIMD_INLINE simd4 simd_gather(const float4 *table, size_t step, const uint32_t *index, size_t stride)
{
    return simd_transpose(simd_gather_row(table, step, index, stride),
                          simd_gather_row(table, step, index + stride, stride),
                          simd_gather_row(table, step, index + 2 * stride, stride),
                          simd_gather_row(table, step, index + 3 * stride, stride));
}

typedef struct simd_triangles {
    simd3 a, b, c;
} simd_triangles;

/* Lane i takes the points of the face whose three corners start at corners[3 * i]. */
SIMD_INLINE simd_triangles simd_gather_triangles(const float4 *points, const uint32_t *corners)
{
    return (simd_triangles){simd_gather(points, 1, corners, 3).xyz,
                            simd_gather(points, 1, corners + 1, 3).xyz,
                            simd_gather(points, 1, corners + 2, 3).xyz};
}

/* The reverse of a gather: each lane's four words become one float4. */
SIMD_INLINE void simd_to_float4(simd4 a, float4 vectors[SIMD_WIDTH])
{
    const simd4 turned = simd_transpose(a.xyz.x, a.xyz.y, a.xyz.z, a.w);
    const simd rows[4] = {turned.xyz.x, turned.xyz.y, turned.xyz.z, turned.w};
    for (int row = 0; row < 4; row++)
        simd_store_row(rows[row], vectors + row);
}

SIMD_INLINE void simd4_spread(simd4 a, simd words[4])
{
    words[0] = a.xyz.x, words[1] = a.xyz.y, words[2] = a.xyz.z, words[3] = a.w;
}

SIMD_INLINE simd3 simd3_of(float4 point)
{
    return (simd3){simd_of(point[0]), simd_of(point[1]), simd_of(point[2])};
}

SIMD_INLINE simd3 simd3_add(simd3 a, simd3 b)
{
    return (simd3){a.x + b.x, a.y + b.y, a.z + b.z};
}

SIMD_INLINE simd3 simd3_sub(simd3 a, simd3 b)
{
    return (simd3){a.x - b.x, a.y - b.y, a.z - b.z};
}

SIMD_INLINE simd3 simd3_scale(simd3 a, simd factor)
{
    return (simd3){a.x * factor, a.y * factor, a.z * factor};
}

/* a * factor + b */
SIMD_INLINE simd3 simd3_fma(simd3 a, simd factor, simd3 b)
{
    return (simd3){simd_fma(a.x, factor, b.x), simd_fma(a.y, factor, b.y), simd_fma(a.z, factor, b.z)};
}

SIMD_INLINE simd3 simd3_select(simd_int mask, simd3 yes, simd3 no)
{
    return (simd3){simd_select(mask, yes.x, no.x), simd_select(mask, yes.y, no.y),
                   simd_select(mask, yes.z, no.z)};
}

SIMD_INLINE simd3 simd3_keep(simd_int mask, simd3 a)
{
    return (simd3){simd_keep(mask, a.x), simd_keep(mask, a.y), simd_keep(mask, a.z)};
}

SIMD_INLINE simd simd3_dot(simd3 a, simd3 b)
{
    return simd_fma(a.x, b.x, simd_fma(a.y, b.y, a.z * b.z));
}

SIMD_INLINE simd3 simd3_cross(simd3 a, simd3 b)
{
    return (simd3){simd_fma(a.y, b.z, -(a.z * b.y)), simd_fma(a.z, b.x, -(a.x * b.z)),
                   simd_fma(a.x, b.y, -(a.y * b.x))};
}
