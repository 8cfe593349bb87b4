/* Arrays on the heap, for what outlives an arena's marks. */
#pragma once
#include "mesh/error.h"
#include <stdbool.h>
#include <stddef.h>

/* Makes room for `count` items in the array that `items` points to. False on failure, which leaves it as it
 * was. */
bool grow_array(void *items, size_t *capacity, size_t count, size_t item_size, error_info *error);

#define GROW(items, capacity, count, error)                                                                  \
    ((count) <= (capacity) || grow_array(&(items), &(capacity), count, sizeof *(items), error))
