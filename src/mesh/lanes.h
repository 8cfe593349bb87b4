/* Eight floats at a time, for *.lanes.c files. Every operation gives the same bits in every build:
 * fused multiply-adds are written out, and nothing is approximate. Arithmetic and comparisons use C's
 * operators; a comparison gives a mask, with all bits set in the lanes where it holds. */
#pragma once
#include "mesh/dispatch.h"
#include <math.h>
#include <stdint.h>
#include <string.h>
#ifdef LANES_AVX2
#include <immintrin.h>
#endif

enum { LANES = 8 };

typedef float lanes __attribute__((vector_size(32)));
typedef int32_t int_lanes __attribute__((vector_size(32)));
typedef float quad __attribute__((vector_size(16))); /* a point and one more word, as arrays hold them */

typedef struct lanes3 {
    lanes x, y, z;
} lanes3;

typedef struct lanes4 {
    lanes3 xyz;
    lanes w;
} lanes4;

#define LANES_INLINE static inline __attribute__((always_inline))
#define LANE_NUMBERS ((int_lanes){0, 1, 2, 3, 4, 5, 6, 7})
#define LANE_INDICES ((const uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7})
#define LANES_SHUFFLE __builtin_shufflevector

LANES_INLINE lanes lanes_of(float value)
{
    return (lanes){value, value, value, value, value, value, value, value};
}

#ifdef LANES_AVX2

LANES_INLINE lanes lanes_fma(lanes a, lanes b, lanes c)
{
    return _mm256_fmadd_ps(a, b, c);
}

LANES_INLINE lanes lanes_sqrt(lanes a)
{
    return _mm256_sqrt_ps(a);
}

LANES_INLINE lanes lanes_select(int_lanes mask, lanes yes, lanes no)
{
    return _mm256_blendv_ps(no, yes, (lanes)mask);
}

LANES_INLINE lanes lanes_min(lanes a, lanes b)
{
    return _mm256_min_ps(a, b);
}

LANES_INLINE lanes lanes_max(lanes a, lanes b)
{
    return _mm256_max_ps(a, b);
}

LANES_INLINE unsigned lanes_bits(int_lanes mask)
{
    return (unsigned)_mm256_movemask_ps((lanes)mask);
}

LANES_INLINE lanes lanes_permute(lanes a, int_lanes from)
{
    return _mm256_permutevar8x32_ps(a, (__m256i)from);
}

LANES_INLINE lanes lanes_pair(quad low, quad high)
{
    return _mm256_insertf128_ps(_mm256_castps128_ps256(low), high, 1);
}

#else

LANES_INLINE lanes lanes_fma(lanes a, lanes b, lanes c)
{
    for (int lane = 0; lane < LANES; lane++)
        c[lane] = fmaf(a[lane], b[lane], c[lane]);
    return c;
}

LANES_INLINE lanes lanes_sqrt(lanes a)
{
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = sqrtf(a[lane]);
    return a;
}

LANES_INLINE lanes lanes_select(int_lanes mask, lanes yes, lanes no)
{
    return (lanes)((mask & (int_lanes)yes) | (~mask & (int_lanes)no));
}

/* Both give `b` where either is NaN. */
LANES_INLINE lanes lanes_min(lanes a, lanes b)
{
    return lanes_select(a < b, a, b);
}

LANES_INLINE lanes lanes_max(lanes a, lanes b)
{
    return lanes_select(a > b, a, b);
}

/* One bit for each lane of a mask. */
LANES_INLINE unsigned lanes_bits(int_lanes mask)
{
    unsigned bits = 0;
    for (int lane = 0; lane < LANES; lane++)
        bits |= (unsigned)(mask[lane] < 0) << lane;
    return bits;
}

/* Lane i takes lane from[i], modulo 8. */
LANES_INLINE lanes lanes_permute(lanes a, int_lanes from)
{
    lanes result = a;
    for (int lane = 0; lane < LANES; lane++)
        result[lane] = a[from[lane] & (LANES - 1)];
    return result;
}

LANES_INLINE lanes lanes_pair(quad low, quad high)
{
    return LANES_SHUFFLE(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

#endif

/* Unaligned, and free to run into an arena's slack. */
typedef float loose_lanes __attribute__((vector_size(32), aligned(4), may_alias));

#if defined(__SANITIZE_ADDRESS__)
static inline __attribute__((no_sanitize_address)) lanes lanes_load(const void *from)
#elif defined(__clang__)
static inline __attribute__((no_sanitize("address"))) lanes lanes_load(const void *from)
#else
LANES_INLINE lanes lanes_load(const void *from)
#endif
{
    return *(const loose_lanes *)from;
}

LANES_INLINE void lanes_store(void *to, lanes a)
{
    *(loose_lanes *)to = a;
}

/* `a` where the mask holds, zero elsewhere. */
LANES_INLINE lanes lanes_keep(int_lanes mask, lanes a)
{
    return (lanes)(mask & (int_lanes)a);
}

LANES_INLINE lanes lanes_abs(lanes a)
{
    return (lanes)((int_lanes)a & INT32_MAX);
}

/* The sum, and below the least, of the lanes, in every lane. */
LANES_INLINE lanes lanes_sum(lanes a)
{
    a += LANES_SHUFFLE(a, a, 4, 5, 6, 7, 0, 1, 2, 3);
    a += LANES_SHUFFLE(a, a, 2, 3, 0, 1, 6, 7, 4, 5);
    return a + LANES_SHUFFLE(a, a, 1, 0, 3, 2, 5, 4, 7, 6);
}

LANES_INLINE lanes lanes_least(lanes a)
{
    a = lanes_min(a, LANES_SHUFFLE(a, a, 4, 5, 6, 7, 0, 1, 2, 3));
    a = lanes_min(a, LANES_SHUFFLE(a, a, 2, 3, 0, 1, 6, 7, 4, 5));
    return lanes_min(a, LANES_SHUFFLE(a, a, 1, 0, 3, 2, 5, 4, 7, 6));
}

/* Transposes each half of four vectors as a 4 x 4 matrix. */
LANES_INLINE lanes4 lanes_transpose(lanes a, lanes b, lanes c, lanes d)
{
    const lanes ab_low = LANES_SHUFFLE(a, b, 0, 8, 1, 9, 4, 12, 5, 13);
    const lanes ab_high = LANES_SHUFFLE(a, b, 2, 10, 3, 11, 6, 14, 7, 15);
    const lanes cd_low = LANES_SHUFFLE(c, d, 0, 8, 1, 9, 4, 12, 5, 13);
    const lanes cd_high = LANES_SHUFFLE(c, d, 2, 10, 3, 11, 6, 14, 7, 15);
    return (lanes4){{LANES_SHUFFLE(ab_low, cd_low, 0, 1, 8, 9, 4, 5, 12, 13),
                     LANES_SHUFFLE(ab_low, cd_low, 2, 3, 10, 11, 6, 7, 14, 15),
                     LANES_SHUFFLE(ab_high, cd_high, 0, 1, 8, 9, 4, 5, 12, 13)},
                    LANES_SHUFFLE(ab_high, cd_high, 2, 3, 10, 11, 6, 7, 14, 15)};
}

/* Lane i takes table[step * index[stride * i]]. Plain loads and shuffles beat the gather instructions. */
LANES_INLINE lanes4 lanes_gather(const quad *table, size_t step, const uint32_t *index, size_t stride)
{
    return lanes_transpose(lanes_pair(table[step * index[0]], table[step * index[4 * stride]]),
                           lanes_pair(table[step * index[stride]], table[step * index[5 * stride]]),
                           lanes_pair(table[step * index[2 * stride]], table[step * index[6 * stride]]),
                           lanes_pair(table[step * index[3 * stride]], table[step * index[7 * stride]]));
}

/* The reverse: each lane's four words become one quad. */
LANES_INLINE void lanes_to_quads(lanes4 a, quad quads[LANES])
{
    const lanes4 turned = lanes_transpose(a.xyz.x, a.xyz.y, a.xyz.z, a.w);
    const lanes rows[4] = {turned.xyz.x, turned.xyz.y, turned.xyz.z, turned.w};
    for (int row = 0; row < 4; row++) {
        quads[row] = LANES_SHUFFLE(rows[row], rows[row], 0, 1, 2, 3);
        quads[row + 4] = LANES_SHUFFLE(rows[row], rows[row], 4, 5, 6, 7);
    }
}

LANES_INLINE void lanes4_spread(lanes4 a, lanes words[4])
{
    words[0] = a.xyz.x, words[1] = a.xyz.y, words[2] = a.xyz.z, words[3] = a.w;
}

LANES_INLINE lanes3 lanes3_of(quad point)
{
    return (lanes3){lanes_of(point[0]), lanes_of(point[1]), lanes_of(point[2])};
}

LANES_INLINE lanes3 lanes3_add(lanes3 a, lanes3 b)
{
    return (lanes3){a.x + b.x, a.y + b.y, a.z + b.z};
}

LANES_INLINE lanes3 lanes3_sub(lanes3 a, lanes3 b)
{
    return (lanes3){a.x - b.x, a.y - b.y, a.z - b.z};
}

LANES_INLINE lanes3 lanes3_scale(lanes3 a, lanes factor)
{
    return (lanes3){a.x * factor, a.y * factor, a.z * factor};
}

/* a * factor + b */
LANES_INLINE lanes3 lanes3_fma(lanes3 a, lanes factor, lanes3 b)
{
    return (lanes3){lanes_fma(a.x, factor, b.x), lanes_fma(a.y, factor, b.y), lanes_fma(a.z, factor, b.z)};
}

LANES_INLINE lanes3 lanes3_select(int_lanes mask, lanes3 yes, lanes3 no)
{
    return (lanes3){lanes_select(mask, yes.x, no.x), lanes_select(mask, yes.y, no.y),
                    lanes_select(mask, yes.z, no.z)};
}

LANES_INLINE lanes3 lanes3_keep(int_lanes mask, lanes3 a)
{
    return (lanes3){lanes_keep(mask, a.x), lanes_keep(mask, a.y), lanes_keep(mask, a.z)};
}

LANES_INLINE lanes lanes3_dot(lanes3 a, lanes3 b)
{
    return lanes_fma(a.x, b.x, lanes_fma(a.y, b.y, a.z * b.z));
}

LANES_INLINE lanes3 lanes3_cross(lanes3 a, lanes3 b)
{
    return (lanes3){lanes_fma(a.y, b.z, -(a.z * b.y)), lanes_fma(a.z, b.x, -(a.x * b.z)),
                    lanes_fma(a.x, b.y, -(a.y * b.x))};
}
