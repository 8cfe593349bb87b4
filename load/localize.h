/* Numbering at most RUN_CORNERS values by first use. Each function writes a local number for each value,
 * and returns how many are distinct, or 0 when `scratch` has failed. `distinct` has room for `count`. */
#pragma once
#include "mesh/arena.h"
#include <stdint.h>

/* One of `narrow` and `wide` is NULL. */
uint32_t localize_indices(const uint32_t *narrow, const uint64_t *wide, uint32_t count, uint16_t *locals,
                          uint64_t *distinct, arena *scratch);

/* The same for positions of `size` bytes, three floats or three doubles, by their bits. */
uint32_t localize_positions(const void *positions, size_t size, uint32_t count, uint16_t *locals,
                            void *distinct, arena *scratch);
