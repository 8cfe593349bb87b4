/* The parts of the input's images that each cluster shows, as small blocks of texels.
 *
 * Where the faces to be filled are the input's own, nearly every texel of an image is wanted. Sending those
 * is several times faster than a lookup's request and answer for each. */
#pragma once
#include "bake/gutters.h"
#include "bake/materials.h"
#include "bake/vectors.h"
#include "store/driver.h"

/* A block repeats the first row and column of the next, so that it holds all four texels of a bilinear
 * filter.
 */
enum { BLOCK_SIDE = 16, BLOCK_STRIDE = BLOCK_SIDE + 1 };

typedef struct image_block {
    uint32_t sampler;
    uint16_t column, row;
    texel texels[BLOCK_STRIDE * BLOCK_STRIDE];
} image_block;

/* Collective. Gives the requests of all `clusters`, and the most texels of one map that any of them shows. */
store *image_blocks_ask(const bake_plan *plan, distributed_mesh *clusters, double *most_texels);

/* Collective. Destroys those requests, and gives a store with a bin for each cluster, which the caller
 * destroys. A record there has the blocks of one row of one image, rising. */
store *image_blocks_send(const bake_plan *plan, store *requests, task *task);

static inline uint32_t blocks_across(uint32_t side)
{
    return (side + BLOCK_SIDE - 1) / BLOCK_SIDE;
}

static inline const image_info *sampled_image(const bake_plan *plan, uint32_t sampler)
{
    return &plan->source->catalog.images[plan->samplers[sampler].image];
}

/* Beyond this reach a float has no fraction left. Such a value, or NaN, becomes 0. */
static inline float within_reach(float value)
{
    return fabsf(value) < 0x1p23f ? value : 0;
}

/* Where a face shows one of its maps, in texels from the middle of the image's top left one. */
static inline triangle2 face_in_image(const bake_plan *plan, const mesh *mesh, size_t face,
                                      const map_source *source)
{
    const image_info *image = sampled_image(plan, source->sampler);
    triangle2 triangle = mapped_texcoords(mesh, face, source->mapping.set, source->mapping.map);
#pragma GCC unroll 3
    for (point2 *at = triangle.at; at < triangle.at + 3; at++)
        *at = (point2){within_reach(at->x * (float)image->width - 0.5f),
                       within_reach(at->y * (float)image->height - 0.5f)};
    return triangle;
}
