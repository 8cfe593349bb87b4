#include "team/mailbag.h"
#include <string.h>

enum { LEAST_RECORDS = 16384, MOST_RECORDS = 1 << 22, RECORDS_PER_PARCEL = 32, PARTS_OF_LIMIT = 32 };

void mailbag_open_wide(mailbag *bag, team *team, store *store, size_t record_size, uint64_t bins,
                       arena *arena)
{
    const size_t allowed = team->depot.limit / PARTS_OF_LIMIT / (record_size + 2 * sizeof(keyed));
    size_t capacity = LEAST_RECORDS;
    while (capacity < RECORDS_PER_PARCEL * bins && capacity < MOST_RECORDS && 2 * capacity <= allowed)
        capacity *= 2;
    *bag = (mailbag){team,
                     store,
                     record_size,
                     0,
                     capacity,
                     arena_take(arena, capacity, record_size),
                     ARENA_NEW(arena, keyed, 2 * capacity)};
}

void mailbag_open(mailbag *bag, team *team, store *store, size_t record_size)
{
    mailbag_open_wide(bag, team, store, record_size, 0, &team->scratch);
}

static inline __attribute__((always_inline)) void copy_records(char *to, const mailbag *bag, size_t size,
                                                               size_t begin, size_t end)
{
    const char *records = (const char *)bag->records;
    const keyed *addresses = bag->addresses;
    for (size_t i = begin; i < end; i++, to += size)
        memcpy(to, records + (uint32_t)addresses[i].value * size, size);
}

void mailbag_empty(mailbag *bag)
{
    const keyed *addresses = bag->addresses;
    sort_keyed(bag->addresses, bag->addresses + bag->count, bag->count);
    for (size_t begin = 0, end = 0; begin < bag->count; begin = end) {
        const uint64_t bin = addresses[begin].key, rank = addresses[begin].value >> 32;
        while (end < bag->count && addresses[end].key == bin && addresses[end].value >> 32 == rank)
            end++;
        char *to = store_put(bag->store, (int)rank, bin, 0, (end - begin) * bag->record_size);
        if (to && bag->record_size == 16) /* the usual sizes, as constants */
            copy_records(to, bag, 16, begin, end);
        else if (to && bag->record_size == 24)
            copy_records(to, bag, 24, begin, end);
        else if (to)
            copy_records(to, bag, bag->record_size, begin, end);
    }
    bag->count = 0;
}

whittle_status mailbag_deliver(mailbag *bag)
{
    if (bag->count)
        mailbag_empty(bag);
    return store_deliver(bag->team, bag->store);
}

void *mailbag_read(store *store, uint32_t bin, size_t record_size, store_access access, arena *arena,
                   size_t *count)
{
    const parcels found = store_read(store, bin, access, arena);
    size_t size = 0;
    for (size_t i = 0; i < found.count; i++)
        size += found.items[i].size;
    char *records = arena_take(arena, size, 1);
    for (size_t i = 0, at = 0; records && i < found.count; at += found.items[i++].size)
        memcpy(records + at, found.items[i].bytes, found.items[i].size);
    *count = records ? size / record_size : 0;
    return records;
}
