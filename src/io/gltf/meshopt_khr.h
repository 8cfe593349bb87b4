/* What KHR_meshopt_compression adds to the older extension, and Debian's meshoptimizer 0.18 cannot decode.
 * Written from appendices A and B of the extension's specification. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MESHOPT_ATTRIBUTES_V1 = 0xa1 }; /* a stream's first byte */

/* `stride` is a multiple of 4, up to 256. False if the stream is damaged. */
bool meshopt_decode_attributes_v1(uint8_t *to, size_t count, size_t stride, const uint8_t *from, size_t size);

/* The COLOR filter: YCoCg to RGBA, in place. `stride` is 4 or 8. */
void meshopt_decode_colors(uint8_t *elements, size_t count, size_t stride);
