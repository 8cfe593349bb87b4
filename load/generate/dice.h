/* A seeded stream of random numbers. C leaves the order of a call's arguments and of an initializer's
 * values open, so roll at most once in a statement. */
#pragma once
#include "mesh/hash.h"

typedef struct dice {
    uint64_t state;
} dice;

static inline dice dice_of(uint64_t seed, uint64_t stream)
{
    return (dice){hash_mix(hash_mix(seed + 1) + stream)};
}

/* From `least` to `most`, both included. */
static inline int32_t dice_whole(dice *dice, int32_t least, int32_t most)
{
    return least + (int32_t)((hash_mix(++dice->state) >> 32) * (uint64_t)(most - least + 1) >> 32);
}

static inline double dice_real(dice *dice, double least, double most)
{
    return least + (most - least) * 0x1p-53 * (double)(hash_mix(++dice->state) >> 11);
}
