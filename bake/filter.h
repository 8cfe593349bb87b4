/* Averaging texels quickly. Squares stand in for linear light: an even mix of black and white gives 180 for
 * sRGB's 188, and an even colour stays as it is. */
#pragma once
#include "bake/sample_list.h"
#include "bake/textured_mesh.h"

/* For each sample, the four texels around it and its place between them. */
typedef struct sample_taps {
    const texel *uppers[SAMPLE_ROOM], *lowers[SAMPLE_ROOM]; /* the left ones of two pairs */
    float across[SAMPLE_ROOM], down[SAMPLE_ROOM];
} sample_taps;

/* Both write whole vectors of `colors`. */
SIMD_DECLARE(void, filter_bilinear, (sample_taps * taps, size_t count, texel_kind kind, texel *colors));
/* Each of the first `count` colours becomes the mean of a run of `each`. */
SIMD_DECLARE(void, average_runs, (texel * colors, size_t count, size_t each, texel_kind kind));

static inline texel_kind kind_of_map(const baker *baker, uint32_t map)
{
    const map_kind kind = baker->plan.maps[map].kind;
    return kind == MAP_BASE && baker->is_blended ? TEXELS_BLENDED_COLOR
           : kind <= MAP_COLOR                   ? TEXELS_COLOR
                                                 : TEXELS_DATA;
}
