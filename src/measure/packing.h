/* Appending the chosen lanes of a vector to a list, without a branch. For *.simd.c files. */
#pragma once
#include "mesh/simd.h"

#define PACKED_LANE(bits, lane)                                                                              \
    (((bits) >> (lane)&1) * (lane) << 4 * __builtin_popcount((bits) % (1 << (lane))))
#define PACKING(bits)                                                                                        \
    (PACKED_LANE(bits, 1) | PACKED_LANE(bits, 2) | PACKED_LANE(bits, 3) | PACKED_LANE(bits, 4) |             \
     PACKED_LANE(bits, 5) | PACKED_LANE(bits, 6) | PACKED_LANE(bits, 7))
#define PACKINGS_4(n) PACKING(n), PACKING((n) + 1), PACKING((n) + 2), PACKING((n) + 3)
#define PACKINGS_16(n) PACKINGS_4(n), PACKINGS_4((n) + 4), PACKINGS_4((n) + 8), PACKINGS_4((n) + 12)
#define PACKINGS_64(n) PACKINGS_16(n), PACKINGS_16((n) + 16), PACKINGS_16((n) + 32), PACKINGS_16((n) + 48)

/* The permutation that brings the lanes in `bits` to the front, in order. */
SIMD_INLINE simd_int packing_of(unsigned bits)
{
    static const int32_t packings[256] = {PACKINGS_64(0), PACKINGS_64(64), PACKINGS_64(128),
                                          PACKINGS_64(192)};
    return ((simd_int){0} + packings[bits]) >> 4 * LANE_NUMBERS;
}

/* Writes eight words at `count`, and returns the new count. */
SIMD_INLINE size_t append_lanes(uint32_t *list, size_t count, simd_int words, unsigned bits)
{
    simd_store(list + count, simd_permute((simd)words, packing_of(bits)));
    return count + (size_t)__builtin_popcount(bits);
}
