/* One rank's memory for stored parcels: keyed logs that move to scratch files when they outgrow a limit. */
#pragma once
#include "mesh/arena.h"
#include <stdint.h>

typedef struct depot_block depot_block;
typedef struct shelf shelf;

typedef struct depot {
    fault *fault;       /* borrowed */
    const char *folder; /* borrowed; for scratch files */
    size_t limit, resident_bytes;
    uint64_t spilled_bytes;
    depot_block *spare_blocks;
    shelf *shelves;
} depot;

/* Bytes under one key, in a block or in the scratch file. Spilling joins neighbours that share a key. */
typedef struct extent {
    uint64_t key;
    depot_block *block; /* NULL once spilled */
    uint64_t offset;    /* in the block or the file */
    size_t size;        /* 0 once released */
} extent;

struct shelf {
    depot *depot;
    shelf *next;
    extent *extents;
    size_t count, capacity;
    size_t first_resident; /* no extent before this one is in memory */
    size_t resident_bytes;
    bool sorted; /* from then on extents keep their numbers */
    depot_block *open_block;
    int file; /* -1 until the first spill */
    uint64_t file_size;
};

/* Returns the blocks that no shelf uses to the system. */
void depot_trim(depot *depot);

void shelf_open(shelf *shelf, depot *depot);
void shelf_close(shelf *shelf);

/* Room for `size` bytes, a multiple of 8; NULL on failure. It may spill any shelf of the depot.
 * The caller divides the room into extents with shelf_commit, front to back, before reserving again. */
char *shelf_reserve(shelf *shelf, size_t size);
bool shelf_commit(shelf *shelf, uint64_t key, size_t size);

/* Ends the filling and sorts the extents by key. */
bool shelf_sort(shelf *shelf);
bool shelf_read(const shelf *shelf, const extent *extent, void *to);
void shelf_release(shelf *shelf, extent *extent);
