#include "team/depot.h"
#include "mesh/pages.h"
#include "mesh/sort.h"
#include "team/file_range.h"
#include "team/machine.h"
#include <stdlib.h>
#include <string.h>

enum {
    SMALL_EXTENT_SIZE = 16 << 10, /* smaller ones are not worth a read each */
    WRITE_SIZE = 512 << 10,
    READ_AHEAD = 8 << 20,
    SORTING_BYTES = 2 * sizeof(keyed) /* for each extent */
};

struct depot_block {
    depot_block *older, *newer; /* the shelf's blocks in memory */
    char *bytes;                /* NULL once it is in the scratch file */
    uint64_t place;             /* there */
    size_t size, used, extent_count;
};

static bool out_of_memory(depot *depot)
{
    fail(depot->arena->fault, WHITTLE_NO_MEMORY,
         "out of memory with %zu MiB of clusters held; set --memory lower", depot->mapped >> 20);
    return false;
}

static void unmap_pages(depot *depot, void *pages, size_t size)
{
    pages_unmap(pages, size);
    depot->mapped -= size;
}

static void *take_spare(depot *depot)
{
    void *pages = depot->spare_pages;
    depot->spare_pages = *(void **)pages;
    return pages;
}

static void leave_memory(shelf *shelf, depot_block *block)
{
    depot *depot = shelf->depot;
    *(block->newer ? &block->newer->older : &shelf->newest) = block->older;
    if (block->older)
        block->older->newer = block->newer;
    shelf->resident_bytes -= block->size;
    shelf->resident_extents -= block->extent_count;
    if (block->size == HUGE_PAGE_SIZE) {
        *(void **)block->bytes = depot->spare_pages;
        depot->spare_pages = block->bytes;
    } else {
        unmap_pages(depot, block->bytes, block->size);
    }
    block->bytes = NULL;
}

static void free_if_unused(shelf *shelf, depot_block *block)
{
    if (!block || block->extent_count || block == shelf->open_block)
        return;
    if (block == shelf->depot->filling)
        shelf->depot->filling = NULL;
    if (block->bytes)
        leave_memory(shelf, block);
    else
        scratch_give_back(&shelf->depot->scratch, block->size, block->place);
    free(block);
}

static void close_block(shelf *shelf)
{
    depot_block *block = shelf->open_block;
    shelf->open_block = NULL;
    free_if_unused(shelf, block);
}

static void release(shelf *shelf, extent *extent)
{
    depot_block *block = extent->block;
    if (!block)
        return;
    *extent = (struct extent){.key = extent->key};
    block->extent_count--;
    shelf->resident_extents -= block->bytes != NULL;
    free_if_unused(shelf, block);
}

static bool sort_extents(depot *depot, extent *extents, size_t count)
{
    if (count < 2)
        return true;
    keyed *order = malloc(count * SORTING_BYTES);
    if (!order)
        return out_of_memory(depot);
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

/* Shelves are read in about the order of filling, so the newest block is the last to be missed. */
static depot_block *block_to_spill(const shelf *shelf)
{
    depot_block *open = NULL;
    for (depot_block *block = shelf->newest; block; block = block->older) {
        if (block == shelf->depot->filling)
            continue;
        if (block != shelf->open_block)
            return block;
        open = block;
    }
    return open;
}

static bool spill_block(shelf *shelf, depot_block *block)
{
    scratch_file *scratch = &shelf->depot->scratch;
    if (!scratch_take(scratch, block->size, &block->place) ||
        !scratch_write(scratch, block->bytes, block->used, block->place))
        return false;
    leave_memory(shelf, block);
    if (block == shelf->open_block)
        close_block(shelf);
    return true;
}

/* Copies extents, one after another, to blocks of the scratch file. */
typedef struct run_writer {
    depot *depot;
    depot_block *block;
    char *buffer;
    size_t buffered; /* the last of the block's used bytes */
} run_writer;

static bool flush_run(run_writer *run)
{
    const size_t size = run->buffered;
    run->buffered = 0;
    return !size || scratch_write(&run->depot->scratch, run->buffer, size,
                                  run->block->place + run->block->used - size);
}

static bool make_room_in_run(run_writer *run, size_t size)
{
    if (run->block && size <= run->block->size - run->block->used)
        return run->buffered + size <= WRITE_SIZE || flush_run(run);
    if (!flush_run(run))
        return false;
    depot_block *block = calloc(1, sizeof *block);
    if (!block)
        return out_of_memory(run->depot);
    block->size = round_up(size, HUGE_PAGE_SIZE);
    if (!scratch_take(&run->depot->scratch, block->size, &block->place)) {
        free(block);
        return false;
    }
    run->block = block;
    return true;
}

static void move_to_run(run_writer *run, shelf *shelf, extent *moved)
{
    if (!make_room_in_run(run, moved->size))
        return;
    const char *bytes = moved->block->bytes + moved->offset;
    const extent written = {moved->key, run->block, (uint32_t)run->block->used, moved->size};
    if (moved->size > WRITE_SIZE) {
        scratch_write(&run->depot->scratch, bytes, moved->size, run->block->place + run->block->used);
    } else {
        memcpy(run->buffer + run->buffered, bytes, moved->size);
        run->buffered += moved->size;
    }
    run->block->used += moved->size;
    run->block->extent_count++;
    release(shelf, moved);
    *moved = written;
}

static bool continues(const extent *last, const extent *next)
{
    return last->key == next->key && last->block == next->block &&
           last->offset + last->size == next->offset && last->size + next->size <= JOINED_EXTENT_SIZE;
}

/* Writes all that the shelf has in memory as one run in key order, joining the neighbours that share a key.
 * That shrinks the index, and a key reads back in few calls. */
static bool spill_run(shelf *shelf)
{
    depot *depot = shelf->depot;
    extent *extents = shelf->extents;
    const size_t first = shelf->first_resident;
    if (!shelf->sorted && !sort_extents(depot, extents + first, shelf->count - first))
        return false;
    run_writer run = {depot, .buffer = malloc(WRITE_SIZE)};
    if (!run.buffer)
        return out_of_memory(depot);
    if (shelf->open_block != depot->filling)
        close_block(shelf);
    size_t kept = first, first_left = SIZE_MAX;
    for (size_t i = first; i < shelf->count; i++) {
        extent next = extents[i];
        if (!next.block)
            continue;
        if (next.block->bytes && next.block != depot->filling && !arena_failed(depot->arena))
            move_to_run(&run, shelf, &next);
        if (next.block->bytes && first_left == SIZE_MAX)
            first_left = kept;
        if (kept > first && !next.block->bytes && continues(&extents[kept - 1], &next)) {
            extents[kept - 1].size += next.size;
            next.block->extent_count--;
        } else {
            extents[kept++] = next;
        }
    }
    shelf->count = kept;
    shelf->first_resident = shelf->sorted ? 0 : first_left < kept ? first_left : kept;
    shelf->read_end = shelf->expected_end = 0;
    flush_run(&run);
    free(run.buffer);
    return !arena_failed(depot->arena);
}

/* False when there is nothing to spill, or on failure. */
static bool spill_some(depot *depot)
{
    shelf *fullest = NULL;
    size_t most = 0;
    for (shelf *shelf = depot->shelves; shelf; shelf = shelf->next) {
        const depot_block *block = block_to_spill(shelf);
        const size_t weight = !block                       ? 0
                              : block == shelf->open_block ? block->used + 1
                                                           : shelf->resident_bytes;
        if (weight > most) {
            most = weight;
            fullest = shelf;
        }
    }
    if (!fullest)
        return false;
    return fullest->resident_extents > fullest->resident_bytes / SMALL_EXTENT_SIZE
               ? spill_run(fullest)
               : spill_block(fullest, block_to_spill(fullest));
}

/* What the process may come to hold before the depot next looks. */
static size_t bytes_promised(const depot *depot)
{
    size_t most_extents = 0;
    for (const shelf *shelf = depot->shelves; shelf; shelf = shelf->next)
        if (!shelf->sorted && shelf->count > most_extents)
            most_extents = shelf->count;
    return depot->mapped + depot->arena->reached + depot->foreign + most_extents * SORTING_BYTES +
           DEPOT_MARGIN;
}

static void measure_foreign(depot *depot)
{
    const size_t resident = machine_resident_bytes(), own = depot->mapped + depot->arena->reached;
    if (resident > own + depot->foreign)
        depot->foreign = resident - own;
}

static bool check_limit(depot *depot, size_t size)
{
    const size_t needed = machine_resident_bytes() + size;
    if (depot->strict && needed > depot->limit)
        fail(depot->arena->fault, WHITTLE_NO_MEMORY,
             "--memory is too small for this mesh: it needs over %zuM",
             ((needed + DEPOT_LEAST_BYTES) * (size_t)depot->ranks >> 20) + 1);
    return !arena_failed(depot->arena);
}

/* Makes room for `size` more bytes, or with `spare_will_do` for a spare block. False on failure. */
static bool make_room(depot *depot, size_t size, bool spare_will_do)
{
    if (bytes_promised(depot) + size > depot->limit / 4) /* small jobs need not ask */
        measure_foreign(depot);
    while (bytes_promised(depot) + (spare_will_do && depot->spare_pages ? 0 : size) > depot->limit) {
        if (depot->spare_pages)
            unmap_pages(depot, take_spare(depot), HUGE_PAGE_SIZE);
        else if (arena_failed(depot->arena) || !spill_some(depot))
            return check_limit(depot, size);
    }
    return true;
}

bool depot_make_room(depot *depot, size_t size)
{
    return make_room(depot, size, false);
}

static void make_room_for_arena(void *depot, size_t size)
{
    depot_make_room(depot, size);
}

void depot_open(depot *depot, arena *arena)
{
    *depot = (struct depot){arena, {arena->fault, .file = -1}, SIZE_MAX, .foreign = machine_resident_bytes()};
    arena->before_growth = make_room_for_arena;
    arena->context = depot;
}

void depot_close(depot *depot)
{
    while (depot->spare_pages)
        unmap_pages(depot, take_spare(depot), HUGE_PAGE_SIZE);
    scratch_close(&depot->scratch);
}

void shelf_open(shelf *shelf, depot *depot)
{
    *shelf = (struct shelf){.depot = depot, .next = depot->shelves};
    depot->shelves = shelf;
}

void shelf_close(shelf *shelf)
{
    close_block(shelf);
    for (size_t i = 0; i < shelf->count; i++)
        release(shelf, &shelf->extents[i]);
    free(shelf->extents);
    struct shelf **link = &shelf->depot->shelves;
    while (*link != shelf)
        link = &(*link)->next;
    *link = shelf->next;
}

static bool open_block(shelf *shelf, size_t size)
{
    depot *depot = shelf->depot;
    close_block(shelf);
    if (!make_room(depot, size, size == HUGE_PAGE_SIZE))
        return false;
    const bool spare = size == HUGE_PAGE_SIZE && depot->spare_pages;
    depot_block *block = malloc(sizeof *block);
    char *bytes = !block ? NULL : spare ? take_spare(depot) : pages_map(size);
    if (!bytes) {
        free(block);
        return out_of_memory(depot);
    }
    depot->mapped += spare ? 0 : size;
    *block = (depot_block){.older = shelf->newest, .bytes = bytes, .size = size};
    if (shelf->newest)
        shelf->newest->newer = block;
    shelf->newest = shelf->open_block = block;
    shelf->resident_bytes += size;
    return true;
}

char *shelf_reserve(shelf *shelf, size_t size)
{
    shelf->depot->filling = NULL;
    if ((!shelf->open_block || size > shelf->open_block->size - shelf->open_block->used) &&
        !open_block(shelf, round_up(size, HUGE_PAGE_SIZE)))
        return NULL;
    shelf->depot->filling = shelf->open_block;
    return shelf->open_block->bytes + shelf->open_block->used;
}

bool shelf_commit(shelf *shelf, uint64_t key, size_t size)
{
    if (shelf->count == shelf->capacity) {
        const size_t capacity = shelf->capacity + shelf->capacity / 2 + 64;
        extent *grown = realloc(shelf->extents, capacity * sizeof *grown);
        if (!grown)
            return out_of_memory(shelf->depot);
        shelf->extents = grown;
        shelf->capacity = capacity;
    }
    depot_block *block = shelf->open_block;
    shelf->extents[shelf->count++] = (extent){key, block, (uint32_t)block->used, (uint32_t)size};
    shelf->largest_extent = size > shelf->largest_extent ? size : shelf->largest_extent;
    block->used += size;
    block->extent_count++;
    shelf->resident_extents++;
    return true;
}

bool shelf_sort(shelf *shelf)
{
    shelf->depot->filling = NULL;
    close_block(shelf);
    shelf->sorted = true;
    shelf->first_resident = 0;
    return sort_extents(shelf->depot, shelf->extents, shelf->count);
}

/* The key's first extent that is not consumed, or else a higher key's first. */
static size_t first_extent(const shelf *shelf, uint64_t key)
{
    size_t low = 0, high = shelf->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const extent *at = &shelf->extents[middle];
        if (at->key < key || (at->key == key && !at->block)) /* a key is consumed front to back */
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t shelf_size(const shelf *shelf, uint64_t key)
{
    size_t size = 0;
    for (size_t i = first_extent(shelf, key); i < shelf->count && shelf->extents[i].key == key; i++)
        size += shelf->extents[i].size;
    return size;
}

/* For a reader that goes from key to key. One that skips would pay for what it never reads. */
static void read_ahead(shelf *shelf)
{
    size_t i = shelf->read_end;
    for (size_t ahead = 0; i < shelf->count && ahead < READ_AHEAD; i++) {
        const extent *at = &shelf->extents[i];
        ahead += at->size + SMALL_EXTENT_SIZE;
        if (i >= shelf->expected_end && at->block && !at->block->bytes)
            expect_range(shelf->depot->scratch.file, at->size, at->block->place + at->offset);
    }
    shelf->expected_end = i;
}

static void copy_out(const shelf *shelf, const extent *from, size_t offset, void *to, size_t size)
{
    if (from->block->bytes)
        memcpy(to, from->block->bytes + from->offset + offset, size);
    else
        scratch_read(&shelf->depot->scratch, to, size, from->block->place + from->offset + offset);
}

void shelf_read_part(const shelf *shelf, uint64_t key, size_t offset, void *to, size_t size)
{
    const extent *at = &shelf->extents[first_extent(shelf, key)];
    for (; offset >= at->size; at++)
        offset -= at->size;
    copy_out(shelf, at, offset, to, size);
}

size_t shelf_read(shelf *shelf, uint64_t key, void *to, size_t room, bool consume)
{
    const size_t first = first_extent(shelf, key);
    extent *at = shelf->extents ? shelf->extents + first : NULL;
    size_t size = 0, end = first;
    for (; end < shelf->count && at->key == key && at->size <= room - size; end++, at++) {
        copy_out(shelf, at, 0, (char *)to + size, at->size);
        size += at->size;
        if (consume)
            release(shelf, at);
    }
    const bool in_sequence = first == shelf->read_end;
    shelf->read_end = end;
    if (in_sequence && shelf->depot->scratch.size)
        read_ahead(shelf);
    else
        shelf->expected_end = end;
    return size;
}
