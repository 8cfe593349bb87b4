/* Sets as a forest: each item has a parent, and a root is its own. */
#pragma once
#include <stdint.h>

/* Halves the path on its way. */
static inline uint32_t find_root(uint32_t *parents, uint32_t item)
{
    while (parents[item] != item)
        item = parents[item] = parents[parents[item]];
    return item;
}
