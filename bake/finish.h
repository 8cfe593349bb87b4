/* The last steps on one image of a filled atlas. */
#pragma once
#include "bake/gutters.h"
#include "mesh/dispatch.h"

/* These are as in a textured_mesh. */
typedef struct filled_atlas {
    uint32_t width, height;
    float blur;
    const uint8_t *distances;
} filled_atlas;

/* Fills the gaps between the charts, and undoes the blur. `squares` and `is_gap` have room for a quarter of
 * the texels. */
SIMD_DECLARE(void, finish_image, (const filled_atlas *atlas, texel *image, texel *squares, uint8_t *is_gap));
