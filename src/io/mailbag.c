#include "io/mailbag.h"
#include <string.h>

enum { BAG_RECORDS = 32768 };

void mailbag_open(mailbag *bag, team *team, store *store, size_t record_size)
{
    *bag = (mailbag){team,
                     store,
                     record_size,
                     0,
                     arena_take(&team->scratch, BAG_RECORDS, record_size),
                     ARENA_NEW(&team->scratch, keyed, 2 * (size_t)BAG_RECORDS)};
}

static void empty_bag(mailbag *bag)
{
    const keyed *addresses = bag->addresses;
    const size_t words = bag->record_size / 8;
    sort_keyed(bag->addresses, bag->addresses + bag->count, bag->count);
    for (size_t begin = 0, end = 0; begin < bag->count; begin = end) {
        const uint64_t key = addresses[begin].key;
        while (end < bag->count && addresses[end].key == key)
            end++;
        uint64_t *to =
            store_put(bag->store, (int)(key >> 32), (uint32_t)key, 0, (end - begin) * bag->record_size);
        for (size_t i = begin; to && i < end; i++)
            for (size_t word = 0; word < words; word++)
                *to++ = bag->records[addresses[i].value * words + word];
    }
    bag->count = 0;
}

void *mailbag_post(mailbag *bag, int rank, uint32_t bin)
{
    if (bag->count == BAG_RECORDS)
        empty_bag(bag);
    bag->addresses[bag->count] = (keyed){(uint64_t)rank << 32 | bin, bag->count};
    return bag->records + bag->count++ * (bag->record_size / 8);
}

whittle_status mailbag_deliver(mailbag *bag)
{
    if (bag->count)
        empty_bag(bag);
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
