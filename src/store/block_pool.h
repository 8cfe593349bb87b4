/* One rank's memory for stored records: keyed logs whose blocks move to a spill file whenever the rank
 * as a whole would outgrow its limit. */
#pragma once
#include "comm/comm.h"
#include "store/spill_file.h"

typedef struct pool_block pool_block;
typedef struct record_log record_log;

typedef struct block_pool {
    arena *arena; /* borrowed; its growth pushes blocks out, and failures go to its error */
    spill_file spill;
    size_t limit;      /* of the rank's resident size */
    bool strict;       /* whether passing the limit, with nothing left to spill, is a failure */
    int ranks;         /* that share the budget which the limit is a part of */
    size_t mapped;     /* bytes of the blocks in memory, spare ones included */
    size_t foreign;    /* the most seen beside those and the arena: libraries, MPI, the heap */
    void *spare_pages; /* each starts with a pointer to the next */
    record_log *logs;
    process_state *threads;    /* that share the resident size; or NULL */
    size_t shown_bytes;        /* this rank's part of their `own_bytes` */
    const pool_block *filling; /* the caller may still be writing to it */
} block_pool;

/* What the pool keeps free for the heap's growth between two looks, and the blocks that it needs to work. */
enum { POOL_MARGIN = 3 << 20, POOL_LEAST_BYTES = 10 << 20 };

enum { JOINED_EXTENT_SIZE = 256 << 10 };

/* Whole records under one key. */
typedef struct extent {
    uint64_t key;
    pool_block *block; /* NULL once consumed */
    uint32_t offset, size;
} extent;

struct record_log {
    block_pool *pool;
    record_log *next;
    extent *extents;
    size_t count, capacity;
    size_t first_resident; /* no extent before this one is in memory */
    size_t resident_bytes, resident_extents;
    size_t largest_extent; /* as committed; spilling joins smaller ones up to JOINED_EXTENT_SIZE */
    bool sorted;
    pool_block *newest, *open_block; /* of those in memory */
    size_t read_end, expected_end;   /* extents, for reading ahead */
};

/* Starts with no limit. The pool must not be moved. */
void pool_open(block_pool *pool, arena *arena, process_state *threads);
void pool_close(block_pool *pool);

/* Spills until `size` more bytes fit under the limit. False on failure. */
bool pool_make_room(block_pool *pool, size_t size);

/* Keeps `size` bytes free for a library's heap, in place of the `*kept` that were so far; 0 ends that. */
void pool_set_aside(block_pool *pool, size_t *kept, size_t size);

void log_open(record_log *log, block_pool *pool);
void log_close(record_log *log);

/* Room for `size` bytes, a multiple of 8; NULL on failure. It stays in memory until the pool's next
 * reservation, before which the caller divides it into extents with log_commit, front to back. */
char *log_reserve(record_log *log, size_t size);
bool log_commit(record_log *log, uint64_t key, size_t size);

/* Ends the filling and sorts the extents by key. The calls below need that. */
bool log_sort(record_log *log);

/* The bytes under a key that are not yet consumed. */
size_t log_size(const record_log *log, uint64_t key);

/* Has the system start reading what has spilled of a key. Keys that are read in order need no such call. */
void log_expect(const record_log *log, uint64_t key);

/* Copies part of one extent, `offset` bytes into those under its key. */
void log_read_part(const record_log *log, uint64_t key, size_t offset, void *to, size_t size);

/* Copies a key's extents for as long as they fit in `room`, and returns their size. */
size_t log_read(record_log *log, uint64_t key, void *to, size_t room, bool consume);
