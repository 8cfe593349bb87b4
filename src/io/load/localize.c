#include "io/load/localize.h"
#include "mesh/hash.h"
#include <string.h>

/* A slot holds one more than a local number, so that zero is empty and wraps to the largest number. */

#define INLINE static inline __attribute__((always_inline))

/* Clearing the table is a fixed cost, so short runs use a part of it. */
static size_t slot_mask(uint32_t count)
{
    return hash_table_size(count) - 1;
}

/* Indices go to the slot of their low bits, which keeps a file's locality. Only a clash is hashed. */
INLINE uint32_t number_indices(uint16_t *restrict slots, const uint32_t *narrow, const uint64_t *wide,
                               uint32_t count, uint16_t *restrict locals, uint64_t *restrict distinct)
{
    const size_t mask = slot_mask(count);
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t index = narrow ? narrow[i] : wide[i];
        distinct[found] = index; /* a new index then matches too, and needs no branch */
        for (size_t slot = index & mask;; slot = (slot + (hash_mix(index) | 1)) & mask) {
            const uint32_t held = slots[slot], local = held - 1 < found ? held - 1 : found;
            if (__builtin_expect(distinct[local] == index, 1)) {
                slots[slot] = (uint16_t)(local + 1);
                locals[i] = (uint16_t)local;
                found += !held;
                break;
            }
        }
    }
    memset(slots, 0, (mask + 1) * sizeof *slots);
    return found;
}

uint32_t localize_indices(uint16_t *slots, const uint32_t *narrow, const uint64_t *wide, uint32_t count,
                          uint16_t *locals, uint64_t *distinct)
{
    return narrow ? number_indices(slots, narrow, NULL, count, locals, distinct)
                  : number_indices(slots, NULL, wide, count, locals, distinct);
}

INLINE uint32_t number_positions(uint16_t *restrict slots, const char *positions, size_t size, uint32_t count,
                                 uint16_t *restrict locals, char *restrict distinct)
{
    const size_t mask = slot_mask(count);
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t words[3] = {0};
        memcpy(words, positions + i * size, size);
        size_t slot = hash_mix(words[0] + hash_mix(words[1] + hash_mix(words[2]))) & mask;
        while (slots[slot] && memcmp(distinct + (slots[slot] - 1u) * size, words, size) != 0)
            slot = (slot + 1) & mask;
        if (!slots[slot]) {
            memcpy(distinct + found * size, words, size);
            slots[slot] = (uint16_t)++found;
        }
        locals[i] = (uint16_t)(slots[slot] - 1);
    }
    memset(slots, 0, (mask + 1) * sizeof *slots);
    return found;
}

uint32_t localize_positions(uint16_t *slots, const void *positions, size_t size, uint32_t count,
                            uint16_t *locals, void *distinct)
{
    return size == sizeof(float[3])
               ? number_positions(slots, positions, sizeof(float[3]), count, locals, distinct)
               : number_positions(slots, positions, sizeof(double[3]), count, locals, distinct);
}
