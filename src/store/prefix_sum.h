/* Offsets for things that are spread over the ranks but form one sequence. */
#pragma once
#include "mesh/sort.h"
#include "store/task.h"

/* Collective. Replaces each item's value by the sum of the values with lower keys on all
 * ranks, and returns the sum of all. Keys are unique. Every rank sees all items: give one for each chunk or
 * chunk, never for each face. */
uint64_t prefix_sum(task *task, keyed *items, size_t count);
