#include "mesh/sort.h"
#include <string.h>

/* A radix sort that skips the bits in which all keys agree. FEW, the most for an insertion sort, is chosen.
 */
enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW = 48 };

static void sort_few(keyed *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const keyed item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

void sort_keyed(keyed *items, keyed *spare, size_t count)
{
    if (count <= FEW) {
        sort_few(items, count);
        return;
    }
    uint64_t varying = 0, descents = 0;
    for (size_t i = 1; i < count; i++) {
        varying |= items[i].key ^ items[0].key;
        descents += items[i].key < items[i - 1].key;
    }
    keyed *from = items, *to = spare;
    while (descents && varying) {
        const int shift = __builtin_ctzll(varying);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        size_t start[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            start[(from[i].key >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            start[digit] += start[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[start[(from[i].key >> shift) % DIGITS]++] = from[i];
        keyed *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}
