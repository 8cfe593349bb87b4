#include "mesh/arena.h"
#include "mesh/pages.h"
#include <stdint.h>
#include <string.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { ALIGNMENT = 64 };                    /* a cache line */
#define LEAST_BLOCK_SIZE ((size_t)32 << 20) /* chosen; untouched pages cost nothing */

struct arena_block {
    arena_block *next;
    size_t size, reached;
};

static void unmap_chain(arena *arena, arena_block *block)
{
    while (block) {
        const arena_block header = *block;
        ASAN_UNPOISON_MEMORY_REGION(block, header.size);
        munmap(block, header.size);
        arena->reached -= header.reached;
        block = header.next;
    }
}

static void announce_growth(arena *arena, size_t size)
{
    if (arena->before_growth)
        arena->before_growth(arena->context, size);
    arena->reached += size;
}

static bool enter_next_block(arena *arena, size_t bytes)
{
    arena_block **link = arena->current ? &arena->current->next : &arena->first;
    const size_t needed = round_up(bytes + ALIGNMENT, HUGE_PAGE_SIZE);
    if (!*link || (*link)->size < needed) {
        unmap_chain(arena, *link);
        const size_t size = needed > LEAST_BLOCK_SIZE ? needed : LEAST_BLOCK_SIZE;
        *link = pages_map(size);
        if (!*link)
            return false;
        announce_growth(arena, HUGE_PAGE_SIZE);
        **link = (arena_block){NULL, size, HUGE_PAGE_SIZE};
        ASAN_POISON_MEMORY_REGION((char *)*link + ALIGNMENT, size - ALIGNMENT);
    }
    arena->current = *link;
    arena->used = ALIGNMENT;
    return true;
}

void *arena_take(arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2) {
        const size_t padded = round_up(bytes + ARENA_SLACK, ALIGNMENT);
        if ((arena->current && padded <= arena->current->size - arena->used) ||
            enter_next_block(arena, padded)) {
            char *start = (char *)arena->current + arena->used;
            arena->used += padded;
            if (arena->used > arena->current->reached) {
                announce_growth(arena, round_up(arena->used, HUGE_PAGE_SIZE) - arena->current->reached);
                arena->current->reached = round_up(arena->used, HUGE_PAGE_SIZE);
            }
            ASAN_UNPOISON_MEMORY_REGION(start, bytes);
            return start;
        }
    }
    fail(arena->error, WHITTLE_NO_MEMORY, "out of memory: %zu items of %zu bytes do not fit", count, size);
    return NULL;
}

void *arena_take_filled(arena *arena, size_t count, size_t size, int byte)
{
    void *start = arena_take(arena, count, size);
    return start ? memset(start, byte, count * size) : NULL;
}

void *arena_copy(arena *arena, const void *items, size_t count, size_t size)
{
    void *start = arena_take(arena, count, size);
    return start ? memcpy(start, items, count * size) : NULL;
}

arena_mark arena_save(const arena *arena)
{
    return (arena_mark){arena->current, arena->used};
}

void arena_restore(arena *arena, arena_mark mark)
{
    if (mark.block && mark.block == arena->current)
        ASAN_POISON_MEMORY_REGION((char *)mark.block + mark.used, arena->used - mark.used);
    arena->current = mark.block;
    arena->used = mark.used;
}

void arena_trim(arena *arena)
{
    arena_block **spare = arena->current ? &arena->current->next : &arena->first;
    unmap_chain(arena, *spare);
    *spare = NULL;
    if (arena->current) {
        const size_t kept = round_up(arena->used, HUGE_PAGE_SIZE);
        madvise((char *)arena->current + kept, arena->current->size - kept, MADV_DONTNEED);
        arena->reached -= arena->current->reached - kept;
        arena->current->reached = kept;
    }
}

void arena_destroy(arena *arena)
{
    arena_restore(arena, (arena_mark){0});
    arena_trim(arena);
}
