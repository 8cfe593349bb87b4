/* Sets of keys, as sorted arrays. */
#pragma once
#include "mesh/arena.h"
#include "mesh/sort.h"

/* Sorts the pairs by key, and keeps one of each. Gives how many are left. */
size_t keep_distinct(keyed *pairs, size_t count, arena *scratch);

/* NULL if none of those has the key. */
keyed *find_key(const keyed *pairs, size_t count, uint64_t key);
