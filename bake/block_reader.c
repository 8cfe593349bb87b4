#include "bake/block_reader.h"
#include "mesh/hash.h"
#include "store/budget.h"

enum { CACHED_BLOCKS = BLOCK_CACHE_BYTES / sizeof(image_block) };

/* Gives the row of a record's blocks, or NULL on failure. */
static block_row *add_row(const block_reader *reader, const bake_plan *plan, const image_block *first,
                          size_t size, arena *arena)
{
    const size_t count = size / sizeof *first;
    block_row **rows = &reader->images[first->sampler];
    if (!*rows)
        *rows = ARENA_ZEROED(arena, block_row, blocks_across(sampled_image(plan, first->sampler)->height));
    block_row row = {first->column, .count = first[count - 1].column + 1u - first->column};
    row.places = ARENA_ZEROED(arena, uint16_t, row.count);
    if (arena_failed(arena))
        return NULL;
    for (size_t i = 0; i < count; i++)
        row.places[first[i].column - row.first] = (uint16_t)(i + 1);
    (*rows)[first->row] = row;
    return &(*rows)[first->row];
}

static void read_all(const block_reader *reader, const bake_plan *plan, arena *arena)
{
    const record_list found = store_read(reader->store, reader->bin, STORE_CONSUME, arena);
    for (const record *at = found.items; at < found.items + found.count && !arena_failed(arena); at++) {
        block_row *row = add_row(reader, plan, at->bytes, at->size, arena);
        if (row)
            row->blocks = at->bytes;
    }
}

/* Each record passes through the cache's room, which is then marked as empty. */
static void open_cache(block_reader *reader, const bake_plan *plan, arena *arena)
{
    size_t count = 0, room = CACHED_BLOCKS;
    for (uint32_t sampler = 0; sampler < plan->sampler_count; sampler++) {
        const size_t columns = blocks_across(sampled_image(plan, sampler)->width);
        room = columns > room ? columns : room;
    }
    const keyed *tickets = store_tickets(reader->store, reader->bin, arena, &count);
    reader->cache = ARENA_NEW(arena, image_block, room);
    for (size_t i = 0; i < count && !arena_failed(arena); i++) {
        const size_t size = store_record_size(reader->store, reader->bin, tickets[i]);
        store_fetch_part(reader->store, reader->bin, tickets[i], 0, reader->cache, size);
        block_row *row = arena_failed(arena) ? NULL : add_row(reader, plan, reader->cache, size, arena);
        if (row)
            row->ticket = tickets[i];
    }
    for (size_t slot = 0; reader->cache && slot < CACHED_BLOCKS; slot++)
        reader->cache[slot].sampler = NO_INDEX;
}

/* The budget's estimate counts the cache. Half of what is allowed beyond the estimate may be used too. */
static bool fits_in_budget(const task *task, size_t size)
{
    const whittle_estimate estimate = budget_estimate(task, task->budget.admitted);
    const double spare = fmax(0, (double)estimate.budget - (double)estimate.least_memory) / task->comm.size;
    return (double)size <= BLOCK_CACHE_BYTES + spare / 2;
}

block_reader block_reader_open(store *blocks, const bake_plan *plan, const work_unit *unit)
{
    block_reader reader = {ARENA_ZEROED(unit->scratch, block_row *, plan->sampler_count), blocks,
                           .bin = unit->order};
    if (fits_in_budget(unit->task, store_bin_size(blocks, unit->order)))
        read_all(&reader, plan, unit->scratch);
    else
        open_cache(&reader, plan, unit->scratch);
    return reader;
}

const image_block *cached_block(const block_reader *reader, uint32_t sampler, uint32_t column, uint32_t row)
{
    image_block *block =
        &reader->cache[hash_mix((uint64_t)sampler << 32 | row << 16 | column) % CACHED_BLOCKS];
    const block_row *own = &reader->images[sampler][row];
    if (block->sampler != sampler || block->column != column || block->row != row)
        store_fetch_part(reader->store, reader->bin, own->ticket,
                         (own->places[column - own->first] - 1u) * sizeof *block, block, sizeof *block);
    return block;
}
