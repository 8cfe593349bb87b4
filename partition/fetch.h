/* A table that is too large for every rank to hold. Each has its comm_share of the blocks, and fetches the
 * others that it needs. */
#pragma once
#include "store/task.h"

/* Collective. Sets each of the `count` blocks that is NULL and `wanted` to a copy in the scratch arena. Gives
 * how many those were. */
uint32_t fetch_blocks(task *task, const void **blocks, const bool *wanted, uint32_t count, size_t size);
