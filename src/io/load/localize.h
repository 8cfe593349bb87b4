/* Numbering at most RUN_CORNERS values by first use. Each function writes a local number for each value,
 * and returns how many are distinct; `distinct` has room for one more than that. */
#pragma once
#include "mesh/arena.h"
#include <stdint.h>

enum { LOCALIZE_SLOTS = 1 << 17 };

/* `slots` holds LOCALIZE_SLOTS zeroes, before and after. One of `narrow` and `wide` is NULL. */
uint32_t localize_indices(uint16_t *slots, const uint32_t *narrow, const uint64_t *wide, uint32_t count,
                          uint16_t *locals, uint64_t *distinct);

/* The same for positions of `size` bytes, three floats or three doubles, by their bits. */
uint32_t localize_positions(uint16_t *slots, const void *positions, size_t size, uint32_t count,
                            uint16_t *locals, void *distinct);
