/* Stack-ordered scratch memory. Restoring a mark reuses the same, cache-warm, addresses. */
#pragma once
#include "mesh/error.h"
#include <stdbool.h>
#include <stddef.h>

typedef struct arena_block arena_block;

/* Start as (arena){.error = ...}. */
typedef struct arena {
    error_info *error; /* borrowed; running out of memory is recorded there */
    arena_block *first, *current;
    size_t used;    /* of the current block */
    size_t reached; /* the bytes that may be resident */

    /* If set, it is called before `reached` grows by `size`, and may record a failure. */
    void (*before_growth)(void *context, size_t size);
    void *context;
} arena;

typedef struct arena_mark {
    arena_block *block;
    size_t used;
} arena_mark;

/* Room for `count` items, aligned to 64 bytes. Vector loads may read up to ARENA_SLACK bytes past it.
 * Gives NULL on failure, so allocate a group and then ask arena_failed once. */
void *arena_take(arena *arena, size_t count, size_t size);
/* The same, with every byte set to `byte`, or copied from `items`. */
void *arena_take_filled(arena *arena, size_t count, size_t size, int byte);
void *arena_copy(arena *arena, const void *items, size_t count, size_t size);

static inline void *arena_take_zeroed(arena *arena, size_t count, size_t size)
{
    return arena_take_filled(arena, count, size, 0);
}

enum { ARENA_SLACK = 64 };
#define ARENA_NEW(arena, type, count) ((type *)arena_take(arena, count, sizeof(type)))
#define ARENA_ZEROED(arena, type, count) ((type *)arena_take_zeroed(arena, count, sizeof(type)))

/* Also true after any other failure in the same error: either way the work should stop. */
static inline bool arena_failed(const arena *arena)
{
    return arena->error->status != WHITTLE_OK;
}

arena_mark arena_save(const arena *arena);
void arena_restore(arena *arena, arena_mark mark);

/* Returns the pages above the current mark to the system. */
void arena_trim(arena *arena);
void arena_destroy(arena *arena);
