/* Finding texels among a cluster's blocks. Those that would not fit in the memory budget stay in the store,
 * and are read through a cache. */
#pragma once
#include "bake/image_blocks.h"

enum { BLOCK_CACHE_BYTES = 4 << 20 };

typedef struct block_row {
    uint32_t first, count; /* of its columns */
    uint16_t *places;      /* by column: 1 + the place in the row's record, or 0 if it was not asked for */
    const image_block *blocks; /* that record; NULL where it is still in the store, */
    keyed ticket;              /* under this ticket */
} block_row;

typedef struct block_reader {
    block_row **images; /* by sampler: its rows, or NULL where it has none */
    store *store;
    uint64_t bin;
    image_block *cache; /* NULL where all rows have their blocks */
} block_reader;

/* Once for each unit, in whose scratch it lives. */
block_reader block_reader_open(store *blocks, const bake_plan *plan, const work_unit *unit);

/* For block_texel. */
const image_block *cached_block(const block_reader *reader, uint32_t sampler, uint32_t column, uint32_t row);

/* The texel at a place of an image; NULL if it is in none of the blocks. With a cache, it lasts until the
 * next call. */
static inline const texel *block_texel(const block_reader *reader, uint32_t sampler, uint32_t x, uint32_t y)
{
    const block_row *row = &reader->images[sampler][y / BLOCK_SIDE];
    const uint32_t column = x / BLOCK_SIDE - row->first,
                   place = column < row->count ? row->places[column] : 0;
    if (!place)
        return NULL;
    const image_block *block =
        row->blocks ? &row->blocks[place - 1] : cached_block(reader, sampler, x / BLOCK_SIDE, y / BLOCK_SIDE);
    return &block->texels[y % BLOCK_SIDE * BLOCK_STRIDE + x % BLOCK_SIDE];
}
