/* Filling the texels between charts, so that filters and mipmaps find a chart's own colours around it. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Texels this near to a chart take the colour of its nearest one, and the others a mean. */
enum { GUTTER_REACH = 32 };

/* Red, green, blue and alpha. */
typedef struct texel {
    uint8_t channels[4];
} texel;

/* `is_gap` is 0 for the texels of charts and 1 for the others, and is overwritten. */
void fill_gutters(texel *texels, uint8_t *is_gap, uint32_t width, uint32_t height);
