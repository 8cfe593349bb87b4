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

/* One cluster's blocks. */
typedef struct block_table {
    const image_block **slots;
    size_t mask;
} block_table;

/* Consumes the unit's bin. False when the task has failed. */
bool block_table_read(block_table *table, store *blocks, const work_unit *unit);

/* The slot of a block, which holds NULL if the table has none. */
static inline const image_block **block_slot(const block_table *table, uint32_t sampler, uint32_t column,
                                             uint32_t row)
{
    size_t slot = hash_mix((uint64_t)sampler << 32 | row << 16 | column) & table->mask;
    for (const image_block *at;
         (at = table->slots[slot]) && ((at->sampler ^ sampler) | (at->column ^ column) | (at->row ^ row));)
        slot = (slot + 1) & table->mask;
    return &table->slots[slot];
}
