#include "store/block_pool.h"
#include "mesh/grow.h"
#include "mesh/pages.h"
#include "mesh/sort.h"
#include "store/file_range.h"
#include "store/machine.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_EXTENT_SIZE = 16 << 10, /* smaller ones are not worth a read each */
    WRITE_SIZE = 512 << 10,
    READ_AHEAD = 8 << 20,
    SORTING_BYTES = 2 * sizeof(keyed) /* for each extent */
};

struct pool_block {
    pool_block *older, *newer; /* the log's blocks in memory */
    char *bytes;               /* NULL once it is in the scratch file */
    uint64_t place;            /* there */
    size_t size, used, extent_count;
};

static bool out_of_memory(block_pool *pool)
{
    fail(pool->arena->error, WHITTLE_NO_MEMORY,
         "out of memory with %zu MiB of clusters held; set --memory lower", pool->mapped >> 20);
    return false;
}

static void unmap_pages(block_pool *pool, void *pages, size_t size)
{
    munmap(pages, size);
    pool->mapped -= size;
}

static void *take_spare(block_pool *pool)
{
    void *pages = pool->spare_pages;
    pool->spare_pages = *(void **)pages;
    return pages;
}

static void leave_memory(record_log *log, pool_block *block)
{
    block_pool *pool = log->pool;
    *(block->newer ? &block->newer->older : &log->newest) = block->older;
    if (block->older)
        block->older->newer = block->newer;
    log->resident_bytes -= block->size;
    log->resident_extents -= block->extent_count;
    if (block->size == HUGE_PAGE_SIZE) {
        *(void **)block->bytes = pool->spare_pages;
        pool->spare_pages = block->bytes;
    } else {
        unmap_pages(pool, block->bytes, block->size);
    }
    block->bytes = NULL;
}

static void free_if_unused(record_log *log, pool_block *block)
{
    if (!block || block->extent_count || block == log->open_block)
        return;
    if (block == log->pool->filling)
        log->pool->filling = NULL;
    if (block->bytes)
        leave_memory(log, block);
    else
        spill_give_back(&log->pool->spill, block->size, block->place);
    free(block);
}

static void close_block(record_log *log)
{
    pool_block *block = log->open_block;
    log->open_block = NULL;
    free_if_unused(log, block);
}

static void release(record_log *log, extent *extent)
{
    pool_block *block = extent->block;
    if (!block)
        return;
    *extent = (struct extent){.key = extent->key};
    block->extent_count--;
    log->resident_extents -= block->bytes != NULL;
    free_if_unused(log, block);
}

static bool sort_extents(block_pool *pool, extent *extents, size_t count)
{
    if (count < 2)
        return true;
    keyed *order = malloc(count * SORTING_BYTES);
    if (!order)
        return out_of_memory(pool);
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){extents[i].key, i};
    sort_keyed(order, order + count, count);
    for (size_t start = 0; start < count; start++) { /* follows each cycle, to need no second array */
        const extent first = extents[start];
        size_t at = start;
        for (size_t from = order[at].value; from != start; at = from, from = order[at].value) {
            extents[at] = extents[from];
            order[at].value = at;
        }
        extents[at] = first;
        order[at].value = at;
    }
    free(order);
    return true;
}

/* Logs are read in about the order of filling, so the newest block is the last to be missed. */
static pool_block *block_to_spill(const record_log *log)
{
    pool_block *open = NULL;
    for (pool_block *block = log->newest; block; block = block->older) {
        if (block == log->pool->filling)
            continue;
        if (block != log->open_block)
            return block;
        open = block;
    }
    return open;
}

static bool spill_block(record_log *log, pool_block *block)
{
    spill_file *spill = &log->pool->spill;
    if (!spill_take(spill, block->size, &block->place) ||
        !spill_write(spill, block->bytes, block->used, block->place))
        return false;
    leave_memory(log, block);
    if (block == log->open_block)
        close_block(log);
    return true;
}

/* Copies extents, one after another, to blocks of the scratch file. */
typedef struct run_writer {
    block_pool *pool;
    pool_block *block;
    char *buffer;
    size_t buffered; /* the last of the block's used bytes */
} run_writer;

static bool flush_run(run_writer *run)
{
    const size_t size = run->buffered;
    run->buffered = 0;
    return !size ||
           spill_write(&run->pool->spill, run->buffer, size, run->block->place + run->block->used - size);
}

static bool make_room_in_run(run_writer *run, size_t size)
{
    if (run->block && size <= run->block->size - run->block->used)
        return run->buffered + size <= WRITE_SIZE || flush_run(run);
    if (!flush_run(run))
        return false;
    pool_block *block = calloc(1, sizeof *block);
    if (!block)
        return out_of_memory(run->pool);
    block->size = round_up(size, HUGE_PAGE_SIZE);
    if (!spill_take(&run->pool->spill, block->size, &block->place)) {
        free(block);
        return false;
    }
    run->block = block;
    return true;
}

static void move_to_run(run_writer *run, record_log *log, extent *moved)
{
    if (!make_room_in_run(run, moved->size))
        return;
    const char *bytes = moved->block->bytes + moved->offset;
    const extent written = {moved->key, run->block, (uint32_t)run->block->used, moved->size};
    if (moved->size > WRITE_SIZE) {
        spill_write(&run->pool->spill, bytes, moved->size, run->block->place + run->block->used);
    } else {
        memcpy(run->buffer + run->buffered, bytes, moved->size);
        run->buffered += moved->size;
    }
    run->block->used += moved->size;
    run->block->extent_count++;
    release(log, moved);
    *moved = written;
}

static bool continues(const extent *last, const extent *next)
{
    return last->key == next->key && last->block == next->block &&
           last->offset + last->size == next->offset && last->size + next->size <= JOINED_EXTENT_SIZE;
}

/* Writes all that the log has in memory as one run in key order, joining the neighbours that share a key.
 * That shrinks the index, and a key reads back in few calls. */
static bool spill_run(record_log *log)
{
    block_pool *pool = log->pool;
    extent *extents = log->extents;
    const size_t first = log->first_resident;
    if (!log->sorted && !sort_extents(pool, extents + first, log->count - first))
        return false;
    run_writer run = {pool, .buffer = malloc(WRITE_SIZE)};
    if (!run.buffer)
        return out_of_memory(pool);
    if (log->open_block != pool->filling)
        close_block(log);
    size_t kept = first, first_left = SIZE_MAX;
    for (size_t i = first; i < log->count; i++) {
        extent next = extents[i];
        if (!next.block)
            continue;
        if (next.block->bytes && next.block != pool->filling && !arena_failed(pool->arena))
            move_to_run(&run, log, &next);
        if (next.block->bytes && first_left == SIZE_MAX)
            first_left = kept;
        if (kept > first && !next.block->bytes && continues(&extents[kept - 1], &next)) {
            extents[kept - 1].size += next.size;
            next.block->extent_count--;
        } else {
            extents[kept++] = next;
        }
    }
    log->count = kept;
    log->first_resident = log->sorted ? 0 : first_left < kept ? first_left : kept;
    log->read_end = log->expected_end = 0;
    flush_run(&run);
    free(run.buffer);
    return !arena_failed(pool->arena);
}

/* False when there is nothing to spill, or on failure. */
static bool spill_some(block_pool *pool)
{
    record_log *fullest = NULL;
    size_t most = 0;
    for (record_log *log = pool->logs; log; log = log->next) {
        const pool_block *block = block_to_spill(log);
        const size_t weight = !block ? 0 : block == log->open_block ? block->used + 1 : log->resident_bytes;
        if (weight > most) {
            most = weight;
            fullest = log;
        }
    }
    if (!fullest)
        return false;
    return fullest->resident_extents > fullest->resident_bytes / SMALL_EXTENT_SIZE
               ? spill_run(fullest)
               : spill_block(fullest, block_to_spill(fullest));
}

/* What the process may come to hold before the pool next looks. The heap's passing needs grow with the job,
 * so the margin grows with the limit. */
static size_t bytes_promised(const block_pool *pool)
{
    size_t most_extents = 0;
    for (const record_log *log = pool->logs; log; log = log->next)
        if (!log->sorted && log->count > most_extents)
            most_extents = log->count;
    return pool->mapped + pool->arena->reached + pool->foreign + most_extents * SORTING_BYTES + POOL_MARGIN +
           pool->limit / 256;
}

/* Tells the other threads of this rank's own bytes, and of `coming` more. */
static void show_own_bytes(block_pool *pool, size_t coming)
{
    const size_t own = pool->mapped + pool->arena->reached + coming;
    if (pool->threads)
        pool->threads->own_bytes += own - pool->shown_bytes;
    pool->shown_bytes = own;
}

/* A thread counts its own blocks and arena, and an equal share of the rest of the process. */
static size_t resident_bytes(block_pool *pool)
{
    if (!pool->threads)
        return machine_resident_bytes();
    show_own_bytes(pool, 0);
    const size_t before = pool->threads->own_bytes, resident = machine_resident_bytes();
    const double rest = (double)resident - fmax((double)before, (double)pool->threads->own_bytes);
    return (size_t)fmax(0, (double)pool->shown_bytes + rest / pool->threads->ranks);
}

static void measure_foreign(block_pool *pool)
{
    const size_t resident = resident_bytes(pool), own = pool->mapped + pool->arena->reached;
    if (resident > own + pool->foreign)
        pool->foreign = resident - own;
}

static bool check_limit(block_pool *pool, size_t size)
{
    const size_t needed = resident_bytes(pool) + size;
    show_own_bytes(pool, size);
    if (pool->strict && needed > pool->limit)
        fail(pool->arena->error, WHITTLE_NO_MEMORY, "--memory is too small for this mesh: it needs over %zuM",
             ((needed + POOL_LEAST_BYTES) * (size_t)pool->ranks >> 20) + 1);
    return !arena_failed(pool->arena);
}

/* Makes room for `size` more bytes, or with `spare_will_do` for a spare block. False on failure. */
static bool make_room(block_pool *pool, size_t size, bool spare_will_do)
{
    if (bytes_promised(pool) + size > pool->limit / 4) /* small jobs need not ask */
        measure_foreign(pool);
    while (bytes_promised(pool) + (spare_will_do && pool->spare_pages ? 0 : size) > pool->limit) {
        if (pool->spare_pages)
            unmap_pages(pool, take_spare(pool), HUGE_PAGE_SIZE);
        else if (arena_failed(pool->arena) || !spill_some(pool))
            return check_limit(pool, size);
    }
    show_own_bytes(pool, spare_will_do && pool->spare_pages ? 0 : size);
    return true;
}

bool pool_make_room(block_pool *pool, size_t size)
{
    return make_room(pool, size, false);
}

void pool_set_aside(block_pool *pool, size_t *kept, size_t size)
{
    pool->foreign = pool->foreign - *kept + size;
    *kept = size;
    pool_make_room(pool, 0);
}

static void make_room_for_arena(void *pool, size_t size)
{
    pool_make_room(pool, size);
}

void pool_open(block_pool *pool, arena *arena, process_state *threads)
{
    *pool = (block_pool){arena, {arena->error, .file = -1}, SIZE_MAX, .threads = threads};
    measure_foreign(pool);
    arena->before_growth = make_room_for_arena;
    arena->context = pool;
}

void pool_close(block_pool *pool)
{
    while (pool->spare_pages)
        unmap_pages(pool, take_spare(pool), HUGE_PAGE_SIZE);
    spill_close(&pool->spill);
}

void log_open(record_log *log, block_pool *pool)
{
    *log = (struct record_log){.pool = pool, .next = pool->logs};
    pool->logs = log;
}

void log_close(record_log *log)
{
    close_block(log);
    for (size_t i = 0; i < log->count; i++)
        release(log, &log->extents[i]);
    free(log->extents);
    struct record_log **link = &log->pool->logs;
    while (*link != log)
        link = &(*link)->next;
    *link = log->next;
}

static bool open_block(record_log *log, size_t size)
{
    block_pool *pool = log->pool;
    close_block(log);
    if (!make_room(pool, size, size == HUGE_PAGE_SIZE))
        return false;
    const bool spare = size == HUGE_PAGE_SIZE && pool->spare_pages;
    pool_block *block = malloc(sizeof *block);
    char *bytes = !block ? NULL : spare ? take_spare(pool) : pages_map(size);
    if (!bytes) {
        free(block);
        return out_of_memory(pool);
    }
    pool->mapped += spare ? 0 : size;
    *block = (pool_block){.older = log->newest, .bytes = bytes, .size = size};
    if (log->newest)
        log->newest->newer = block;
    log->newest = log->open_block = block;
    log->resident_bytes += size;
    return true;
}

char *log_reserve(record_log *log, size_t size)
{
    log->pool->filling = NULL;
    if ((!log->open_block || size > log->open_block->size - log->open_block->used) &&
        !open_block(log, round_up(size, HUGE_PAGE_SIZE)))
        return NULL;
    log->pool->filling = log->open_block;
    return log->open_block->bytes + log->open_block->used;
}

bool log_commit(record_log *log, uint64_t key, size_t size)
{
    if (!GROW(log->extents, log->capacity, log->count + 1, log->pool->arena->error))
        return false;
    pool_block *block = log->open_block;
    log->extents[log->count++] = (extent){key, block, (uint32_t)block->used, (uint32_t)size};
    log->largest_extent = size > log->largest_extent ? size : log->largest_extent;
    block->used += size;
    block->extent_count++;
    log->resident_extents++;
    return true;
}

bool log_sort(record_log *log)
{
    log->pool->filling = NULL;
    close_block(log);
    log->sorted = true;
    log->first_resident = 0;
    return sort_extents(log->pool, log->extents, log->count);
}

/* The key's first extent that is not consumed, or else a higher key's first. */
static size_t first_extent(const record_log *log, uint64_t key)
{
    size_t low = 0, high = log->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const extent *at = &log->extents[middle];
        if (at->key < key || (at->key == key && !at->block)) /* a key is consumed front to back */
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t log_size(const record_log *log, uint64_t key)
{
    size_t size = 0;
    for (size_t i = first_extent(log, key); i < log->count && log->extents[i].key == key; i++)
        size += log->extents[i].size;
    return size;
}

static void expect_extent(const record_log *log, const extent *at)
{
    if (at->block && !at->block->bytes)
        expect_range(log->pool->spill.file, at->size, at->block->place + at->offset);
}

void log_expect(const record_log *log, uint64_t key)
{
    for (size_t i = first_extent(log, key); i < log->count && log->extents[i].key == key; i++)
        expect_extent(log, &log->extents[i]);
}

/* For a reader that goes from key to key. One that skips would pay for what it never reads. */
static void read_ahead(record_log *log)
{
    size_t i = log->read_end;
    for (size_t ahead = 0; i < log->count && ahead < READ_AHEAD; i++) {
        const extent *at = &log->extents[i];
        ahead += at->size + SMALL_EXTENT_SIZE;
        if (i >= log->expected_end)
            expect_extent(log, at);
    }
    log->expected_end = i;
}

static void copy_out(const record_log *log, const extent *from, size_t offset, void *to, size_t size)
{
    if (from->block->bytes)
        memcpy(to, from->block->bytes + from->offset + offset, size);
    else
        spill_read(&log->pool->spill, to, size, from->block->place + from->offset + offset);
}

void log_read_part(const record_log *log, uint64_t key, size_t offset, void *to, size_t size)
{
    const extent *at = &log->extents[first_extent(log, key)];
    for (; offset >= at->size; at++)
        offset -= at->size;
    copy_out(log, at, offset, to, size);
}

size_t log_read(record_log *log, uint64_t key, void *to, size_t room, bool consume)
{
    const size_t first = first_extent(log, key);
    extent *at = log->extents ? log->extents + first : NULL;
    size_t size = 0, end = first;
    for (; end < log->count && at->key == key && at->size <= room - size; end++, at++) {
        copy_out(log, at, 0, (char *)to + size, at->size);
        size += at->size;
        if (consume)
            release(log, at);
    }
    const bool in_sequence = first == log->read_end;
    log->read_end = end;
    if (in_sequence && log->pool->spill.size)
        read_ahead(log);
    else
        log->expected_end = end;
    return size;
}
