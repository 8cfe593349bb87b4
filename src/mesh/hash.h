/* Integer mixing for tables, sampling and seeded noise. The values reach the output, so they are fixed. */
#pragma once
#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15u;
    value = (value ^ value >> 29) * 0xd6e8feb86659fd93u;
    return value ^ value >> 32;
}

/* The power of two that leaves an open-addressed table of `count` items at most half full. */
static inline size_t hash_table_size(size_t count)
{
    size_t size = 16;
    while (size < 2 * count)
        size *= 2;
    return size;
}
