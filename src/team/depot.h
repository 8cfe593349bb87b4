/* One rank's memory for stored parcels: keyed logs whose blocks move to a scratch file whenever the process
 * as a whole would outgrow its limit. */
#pragma once
#include "mesh/arena.h"
#include "team/scratch.h"

typedef struct depot_block depot_block;
typedef struct shelf shelf;

typedef struct depot {
    arena *arena; /* borrowed; its growth pushes blocks out, and failures go to its fault */
    scratch_file scratch;
    size_t limit;      /* of the process's resident size */
    bool strict;       /* whether passing the limit, with nothing left to spill, is a failure */
    int ranks;         /* that share the budget which the limit is a part of */
    size_t mapped;     /* bytes of the blocks in memory, spare ones included */
    size_t foreign;    /* the most seen beside those and the arena: libraries, MPI, the heap */
    void *spare_pages; /* each starts with a pointer to the next */
    shelf *shelves;
    const depot_block *filling; /* the caller may still be writing to it */
} depot;

/* What the depot keeps free for the heap's growth between two looks, and the blocks that it needs to work. */
enum { DEPOT_MARGIN = 3 << 20, DEPOT_LEAST_BYTES = 10 << 20 };

enum { JOINED_EXTENT_SIZE = 256 << 10 };

/* Whole parcels under one key. */
typedef struct extent {
    uint64_t key;
    depot_block *block; /* NULL once consumed */
    uint32_t offset, size;
} extent;

struct shelf {
    depot *depot;
    shelf *next;
    extent *extents;
    size_t count, capacity;
    size_t first_resident; /* no extent before this one is in memory */
    size_t resident_bytes, resident_extents;
    size_t largest_extent; /* as committed; spilling joins smaller ones up to JOINED_EXTENT_SIZE */
    bool sorted;
    depot_block *newest, *open_block; /* of those in memory */
    size_t read_end, expected_end;    /* extents, for reading ahead */
};

/* Starts with no limit. The depot must not be moved. */
void depot_open(depot *depot, arena *arena);
void depot_close(depot *depot);

/* Spills until `size` more bytes fit under the limit. False on failure. */
bool depot_make_room(depot *depot, size_t size);

void shelf_open(shelf *shelf, depot *depot);
void shelf_close(shelf *shelf);

/* Room for `size` bytes, a multiple of 8; NULL on failure. It stays in memory until the depot's next
 * reservation, before which the caller divides it into extents with shelf_commit, front to back. */
char *shelf_reserve(shelf *shelf, size_t size);
bool shelf_commit(shelf *shelf, uint64_t key, size_t size);

/* Ends the filling and sorts the extents by key. The calls below need that. */
bool shelf_sort(shelf *shelf);

/* The bytes under a key that are not yet consumed. */
size_t shelf_size(const shelf *shelf, uint64_t key);

/* Copies part of one extent, `offset` bytes into those under its key. */
void shelf_read_part(const shelf *shelf, uint64_t key, size_t offset, void *to, size_t size);

/* Copies a key's extents for as long as they fit in `room`, and returns their size. */
size_t shelf_read(shelf *shelf, uint64_t key, void *to, size_t room, bool consume);
