/* A seeded stream of random numbers. C leaves the order of a call's arguments and of an initializer's
 * values open, so draw at most once in a statement. */
#pragma once
#include "mesh/hash.h"

typedef struct rng {
    uint64_t state;
} rng;

static inline rng rng_of(uint64_t seed, uint64_t stream)
{
    return (rng){hash_mix(hash_mix(seed + 1) + stream)};
}

/* From `least` to `most`, both included. */
static inline int32_t rng_integer(rng *rng, int32_t least, int32_t most)
{
    return least + (int32_t)((hash_mix(++rng->state) >> 32) * (uint64_t)(most - least + 1) >> 32);
}

static inline double rng_real(rng *rng, double least, double most)
{
    return least + (most - least) * 0x1p-53 * (double)(hash_mix(++rng->state) >> 11);
}
