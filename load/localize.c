/* Narrow indices have a loop of their own, at the end. For the rest, a hash table that is probed and filled
 * in one loop would stall on its own stores and mispredict on every clash. So one pass only writes and the
 * next only reads: going backwards, each value leaves its place in its slot, so the earliest stays. Values
 * that find another there try again with a new hash. */
#include "load/localize.h"
#include "mesh/hash.h"
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

typedef struct values {
    const char *bytes;
    size_t size; /* a constant once inlined */
    uint32_t count;
} values;

/* A value is one word or three, of 32 or 64 bits. */
INLINE size_t word_count(values values)
{
    return values.size > sizeof(uint64_t) ? 3 : 1;
}

INLINE uint64_t word_of(values values, size_t place, size_t word)
{
    const size_t size = values.size / word_count(values);
    uint32_t narrow;
    uint64_t wide;
    memcpy(size == sizeof narrow ? (void *)&narrow : &wide, values.bytes + place * values.size + word * size,
           size);
    return size == sizeof narrow ? narrow : wide;
}

INLINE bool differ(values values, size_t a, size_t b)
{
    uint64_t bits = 0;
    for (size_t word = 0; word < word_count(values); word++)
        bits |= word_of(values, a, word) ^ word_of(values, b, word);
    return bits != 0;
}

/* Round 0 is cheap. There an index is its own hash, which keeps a file's locality and rarely clashes. */
INLINE uint64_t hash_of(values values, size_t place, uint64_t round)
{
    if (round == 0 && word_count(values) == 1)
        return word_of(values, place, 0);
    uint64_t hash = round << 48;
    for (size_t word = 0; word < word_count(values); word++) {
        hash += word_of(values, place, word);
        hash = round ? hash_mix(hash) : hash * 0x9e3779b97f4a7c15u;
    }
    return round ? hash : hash >> 47;
}

/* Resolves what it can of the `count` places in `open` (in round 0, of all), and leaves the rest there. */
INLINE size_t find_firsts(values values, uint64_t round, uint16_t *restrict slots, uint16_t *restrict open,
                          size_t count, uint16_t *restrict firsts)
{
    const size_t mask = hash_table_size(count) - 1;
#pragma GCC unroll 8
    for (size_t i = count; i-- > 0;) {
        const size_t place = round ? open[i] : i;
        const size_t slot = hash_of(values, place, round) & mask;
        slots[slot] = (uint16_t)place;
    }
    size_t left = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        const size_t place = round ? open[i] : i, first = slots[hash_of(values, place, round) & mask];
        firsts[place] = (uint16_t)first;
        open[left] = (uint16_t)place;
        left += differ(values, first, place);
    }
    return left;
}

INLINE uint32_t localize(values values, uint16_t *restrict locals, char *restrict distinct, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    uint16_t *restrict slots = ARENA_NEW(scratch, uint16_t, hash_table_size(values.count));
    uint16_t *restrict open = ARENA_NEW(scratch, uint16_t, values.count);
    if (arena_failed(scratch))
        return 0;
    size_t left = find_firsts(values, 0, slots, open, values.count, locals);
    for (uint64_t round = 1; left; round++)
        left = find_firsts(values, round, slots, open, left, locals);

    size_t found = 0;
#pragma GCC unroll 8
    for (size_t place = 0; place < values.count; place++) {
        open[found] = (uint16_t)place;
        found += locals[place] == place;
    }
    for (size_t local = 0; local < found; local++) {
        slots[open[local]] = (uint16_t)local;
        memcpy(distinct + local * values.size, values.bytes + open[local] * values.size, values.size);
    }
    for (size_t place = 0; place < values.count; place++)
        locals[place] = slots[locals[place]];
    arena_restore(scratch, mark);
    return (uint32_t)found;
}

/* For the indices whose slot another has taken. It is cleared when the first comes. */
typedef struct overflow_table {
    uint16_t *locals;
    size_t size;
    bool is_clear;
} overflow_table;

/* Gives `next` to an index that is new. */
static __attribute__((noinline)) uint32_t find_in_overflow(overflow_table *table, uint32_t index,
                                                           const uint64_t *distinct, uint32_t next)
{
    if (!table->is_clear)
        memset(table->locals, 0xff, table->size * sizeof *table->locals);
    table->is_clear = true;
    size_t slot = hash_mix(index) & (table->size - 1);
    while (table->locals[slot] != UINT16_MAX && distinct[table->locals[slot]] != index)
        slot = (slot + 1) & (table->size - 1);
    if (table->locals[slot] == UINT16_MAX)
        table->locals[slot] = (uint16_t)next;
    return table->locals[slot];
}

/* An index's low bits are its slot, which keeps a file's locality and rarely clashes. The slot has its high
 * bits, and its number in the place of the low ones. On scans this takes 3 to 9 ns a face, and the passes
 * above 13. */
static uint32_t localize_narrow(const uint32_t *restrict indices, uint32_t count, uint16_t *restrict locals,
                                uint64_t *restrict distinct, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const uint32_t mask = (uint32_t)hash_table_size(count + 1) / 2 - 1; /* above every number */
    uint32_t *restrict slots = arena_take_filled(scratch, mask + 1, sizeof *slots, 0xff), found = 0;
    overflow_table overflow = {ARENA_NEW(scratch, uint16_t, hash_table_size(count)), hash_table_size(count),
                               false};
    if (arena_failed(scratch))
        return 0;
    for (size_t place = 0; place < count; place++) {
        const uint32_t index = indices[place], high = index & ~mask, slot = slots[index & mask];
        uint32_t local = slot ^ high;
        if (local >= mask && slot == UINT32_MAX) {
            slots[index & mask] = high | found;
            distinct[local = found++] = index;
        } else if (local >= mask) {
            local = find_in_overflow(&overflow, index, distinct, found);
            distinct[local] = index;
            found += local == found;
        }
        locals[place] = (uint16_t)local;
    }
    arena_restore(scratch, mark);
    return found;
}

uint32_t localize_indices(const uint32_t *narrow, const uint64_t *wide, uint32_t count, uint16_t *locals,
                          uint64_t *distinct, arena *scratch)
{
    return narrow ? localize_narrow(narrow, count, locals, distinct, scratch)
                  : localize((values){(const char *)wide, sizeof *wide, count}, locals, (char *)distinct,
                             scratch);
}

uint32_t localize_positions(const void *positions, size_t size, uint32_t count, uint16_t *locals,
                            void *distinct, arena *scratch)
{
    return size == sizeof(float[3])
               ? localize((values){positions, sizeof(float[3]), count}, locals, distinct, scratch)
               : localize((values){positions, sizeof(double[3]), count}, locals, distinct, scratch);
}
