/* The parts of the input's images that each cluster shows, as small blocks of texels.
 *
 * Where the faces to be filled are the input's own, nearly every texel of an image is wanted. Sending those
 * is several times faster than a lookup's request and answer for each. */
#pragma once
#include "bake/gutters.h"
#include "bake/materials.h"
#include "bake/plane.h"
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

/* Collective. Gives a store with a bin for each of the `clusters`, which the caller destroys. */
store *image_blocks_send(const bake_plan *plan, distributed_mesh *clusters);

/* Where a face shows one of its maps, in texels from the middle of the image's top left one. */
triangle2 face_in_image(const bake_plan *plan, const mesh *mesh, size_t face, const map_source *source);

typedef struct block_row {
    uint32_t first, count;      /* of its columns */
    const image_block **blocks; /* NULL for one that was not asked for */
} block_row;

/* Consumes the unit's bin. Gives each sampler's rows of blocks, or NULL where it has none. */
block_row **image_blocks_read(store *blocks, const bake_plan *plan, const work_unit *unit);

/* The texel at a place of an image; NULL if it is in none of the blocks. */
static inline const texel *block_texel(const block_row *rows, uint32_t x, uint32_t y)
{
    const block_row *row = &rows[y / BLOCK_SIDE];
    const uint32_t column = x / BLOCK_SIDE - row->first;
    const image_block *block = column < row->count ? row->blocks[column] : NULL;
    return block ? &block->texels[y % BLOCK_SIDE * BLOCK_STRIDE + x % BLOCK_SIDE] : NULL;
}
