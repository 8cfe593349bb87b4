/* Small records for many bins of a store, gathered so that they travel in few parcels. A bin's records
 * arrive in no fixed sequence. */
#pragma once
#include "mesh/sort.h"
#include "team/store.h"

typedef struct mailbag {
    team *team;
    store *store;
    size_t record_size, count, capacity; /* the size is a multiple of 8 */
    uint64_t *records;
    keyed *addresses;
} mailbag;

/* Takes its room from the team's scratch arena. Post nothing once the team has failed. */
void mailbag_open(mailbag *bag, team *team, store *store, size_t record_size);

/* For records that go to `bins` bins in random order: the bag grows with them, as far as memory allows. */
void mailbag_open_wide(mailbag *bag, team *team, store *store, size_t record_size, uint64_t bins,
                       arena *arena);

void mailbag_empty(mailbag *bag);

/* Room for one record, to be filled before the next call. */
static inline void *mailbag_post(mailbag *bag, int rank, uint32_t bin)
{
    if (bag->count == bag->capacity)
        mailbag_empty(bag);
    bag->addresses[bag->count] = (keyed){bin, (uint64_t)rank << 32 | bag->count};
    return bag->records + bag->count++ * (bag->record_size / 8);
}

/* Collective; agrees inside. Sends what is left, and delivers the store. */
whittle_status mailbag_deliver(mailbag *bag);

/* A bin's records, end to end in `arena`, and their number. There are none after a failure. */
void *mailbag_read(store *store, uint32_t bin, size_t record_size, store_access access, arena *arena,
                   size_t *count);
