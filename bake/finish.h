/* The last steps on one image of a filled atlas. */
#pragma once
#include "bake/textured_mesh.h"
#include "mesh/dispatch.h"

/* Fills the gaps between the charts, and undoes the blur. `squares` and `is_gap` have room for a quarter of
 * the texels. */
SIMD_DECLARE(void, finish_image,
             (const textured_mesh *textured, texel *image, texel *squares, uint8_t *is_gap));
