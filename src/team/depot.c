#include "team/depot.h"
#include "mesh/pages.h"
#include "mesh/sort.h"
#include "team/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { JOINED_EXTENT_SIZE = 256 << 10, WRITE_SIZE = 1 << 20 };

struct depot_block {
    depot_block *next_spare;
    size_t size, used;
    size_t users; /* its extents, and the shelf while the block is open */
};

static bool out_of_memory(depot *depot)
{
    fail(depot->fault, WHITTLE_NO_MEMORY, "out of memory with %zu MiB of clusters held; set --memory lower",
         depot->resident_bytes >> 20);
    return false;
}

static bool scratch_failed(const depot *depot, const char *action)
{
    fail(depot->fault, WHITTLE_IO_FAILED, "%s: cannot %s a scratch file: %s", depot->folder, action,
         strerror(errno));
    return false;
}

static void leave_block(shelf *shelf, depot_block *block)
{
    if (--block->users)
        return;
    depot *depot = shelf->depot;
    shelf->resident_bytes -= block->size;
    depot->resident_bytes -= block->size;
    if (block->size == HUGE_PAGE_SIZE) {
        block->next_spare = depot->spare_blocks;
        depot->spare_blocks = block;
    } else {
        pages_unmap(block, block->size);
    }
}

static void close_block(shelf *shelf)
{
    if (shelf->open_block)
        leave_block(shelf, shelf->open_block);
    shelf->open_block = NULL;
}

void depot_trim(depot *depot)
{
    while (depot->spare_blocks) {
        depot_block *block = depot->spare_blocks;
        depot->spare_blocks = block->next_spare;
        pages_unmap(block, block->size);
    }
}

void shelf_open(shelf *shelf, depot *depot)
{
    *shelf = (struct shelf){.depot = depot, .next = depot->shelves, .file = -1};
    depot->shelves = shelf;
}

void shelf_close(shelf *shelf)
{
    close_block(shelf);
    for (size_t i = shelf->first_resident; i < shelf->count; i++)
        shelf_release(shelf, &shelf->extents[i]);
    if (shelf->file >= 0)
        close(shelf->file);
    free(shelf->extents);
    shelf->depot->resident_bytes -= shelf->capacity * sizeof(extent);
    struct shelf **link = &shelf->depot->shelves;
    while (*link != shelf)
        link = &(*link)->next;
    *link = shelf->next;
}

static bool sort_extents(depot *depot, extent *extents, size_t count)
{
    if (count < 2)
        return true;
    keyed *order = malloc(2 * count * sizeof *order);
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

/* The file has no name from the start, so that nothing is left behind however the process ends. */
static bool open_scratch_file(shelf *shelf)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/whittle-XXXXXX", shelf->depot->folder);
    shelf->file = mkostemp(path, O_CLOEXEC);
    if (shelf->file < 0)
        return scratch_failed(shelf->depot, "create");
    unlink(path);
    return true;
}

static bool write_resident(shelf *shelf)
{
    char *buffer = malloc(WRITE_SIZE);
    if (!buffer)
        return out_of_memory(shelf->depot);
    uint64_t offset = shelf->file_size;
    size_t filled = 0;
    bool written = true;
    for (const extent *at = shelf->extents + shelf->first_resident; at < shelf->extents + shelf->count;
         at++) {
        for (size_t done = 0; written && at->block && done < at->size;) {
            const size_t step = at->size - done < WRITE_SIZE - filled ? at->size - done : WRITE_SIZE - filled;
            memcpy(buffer + filled, (char *)at->block + at->offset + done, step);
            done += step;
            filled += step;
            if (filled == WRITE_SIZE) {
                written = write_range(shelf->file, buffer, filled, offset);
                offset += filled;
                filled = 0;
            }
        }
    }
    written = (written && write_range(shelf->file, buffer, filled, offset)) ||
              scratch_failed(shelf->depot, "write");
    free(buffer);
    return written;
}

/* Writes all that the shelf has in memory as one run in key order, so that a key reads back in few calls. */
static bool spill(shelf *shelf)
{
    extent *extents = shelf->extents;
    const size_t first = shelf->first_resident;
    if ((shelf->file < 0 && !open_scratch_file(shelf)) ||
        (!shelf->sorted && !sort_extents(shelf->depot, extents + first, shelf->count - first)) ||
        !write_resident(shelf))
        return false;
    size_t kept = first;
    for (size_t i = first; i < shelf->count; i++) {
        extent moved = extents[i];
        if (moved.block) {
            leave_block(shelf, moved.block);
            moved = (extent){moved.key, NULL, shelf->file_size, moved.size};
            shelf->file_size += moved.size;
            shelf->depot->spilled_bytes += moved.size;
        }
        if (!shelf->sorted && kept > first && extents[kept - 1].key == moved.key &&
            extents[kept - 1].size + moved.size <= JOINED_EXTENT_SIZE)
            extents[kept - 1].size += moved.size;
        else
            extents[kept++] = moved;
    }
    shelf->first_resident = shelf->count = kept;
    close_block(shelf);
    return true;
}

static bool make_room(depot *depot, size_t size)
{
    while (depot->resident_bytes + size > depot->limit) {
        shelf *fullest = depot->shelves;
        for (shelf *other = fullest->next; other; other = other->next)
            if (other->resident_bytes > fullest->resident_bytes)
                fullest = other;
        if (!fullest->resident_bytes)
            break;
        if (!spill(fullest))
            return false;
    }
    return true;
}

char *shelf_reserve(shelf *shelf, size_t size)
{
    depot *depot = shelf->depot;
    depot_block *block = shelf->open_block;
    if (!block || size > block->size - block->used) {
        close_block(shelf);
        const size_t block_size = round_up(size + sizeof *block, HUGE_PAGE_SIZE);
        if (!make_room(depot, block_size))
            return NULL;
        block = block_size == HUGE_PAGE_SIZE ? depot->spare_blocks : NULL;
        if (block)
            depot->spare_blocks = block->next_spare;
        else
            block = pages_map(block_size);
        if (!block) {
            out_of_memory(depot);
            return NULL;
        }
        *block = (depot_block){.size = block_size, .used = sizeof *block, .users = 1};
        shelf->open_block = block;
        shelf->resident_bytes += block_size;
        depot->resident_bytes += block_size;
    }
    return (char *)block + block->used;
}

bool shelf_commit(shelf *shelf, uint64_t key, size_t size)
{
    if (shelf->count == shelf->capacity) {
        const size_t more = shelf->capacity / 2 + 64;
        extent *grown = realloc(shelf->extents, (shelf->capacity + more) * sizeof *grown);
        if (!grown)
            return out_of_memory(shelf->depot);
        shelf->extents = grown;
        shelf->capacity += more;
        shelf->depot->resident_bytes += more * sizeof *grown;
    }
    depot_block *block = shelf->open_block;
    shelf->extents[shelf->count++] = (extent){key, block, block->used, size};
    block->used += size;
    block->users++;
    return true;
}

bool shelf_sort(shelf *shelf)
{
    close_block(shelf);
    shelf->sorted = true;
    shelf->first_resident = 0;
    return sort_extents(shelf->depot, shelf->extents, shelf->count);
}

bool shelf_read(const shelf *shelf, const extent *extent, void *to)
{
    if (!extent->block)
        return read_range(shelf->file, to, extent->size, extent->offset) ||
               scratch_failed(shelf->depot, "read");
    memcpy(to, (const char *)extent->block + extent->offset, extent->size);
    return true;
}

void shelf_release(shelf *shelf, extent *extent)
{
    if (extent->block)
        leave_block(shelf, extent->block);
    extent->block = NULL;
    extent->size = 0;
}
