/* Offsets for things that are spread over the ranks but form one sequence. */
#pragma once
#include "mesh/sort.h"
#include "store/task.h"

/* Collective. Replaces each item's value by the sum of the values with lower keys on all ranks, and returns
 * the sum of all. Keys are unique. Each rank sums an equal range of keys, so they should be spread about
 * evenly. */
uint64_t prefix_sum(task *task, keyed *items, size_t count);
