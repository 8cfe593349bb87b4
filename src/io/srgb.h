/* Between sRGB and linear light, in place, clamping to 0..1. Both are good to 2e-6, keep 0 and 1, and give
 * the same bits on every processor, which powf does not promise. */
#pragma once
#include "mesh/dispatch.h"
#include <stddef.h>

SIMD_DECLARE(void, srgb_from_linear, (float *values, size_t count));
SIMD_DECLARE(void, srgb_to_linear, (float *values, size_t count));
