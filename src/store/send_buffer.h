/* Small items for many bins of a store, gathered so that they travel in few records. A bin's items
 * arrive in no fixed sequence. */
#pragma once
#include "mesh/sort.h"
#include "store/store.h"

typedef struct send_buffer {
    task *task;
    store *store;
    size_t item_size, count, capacity; /* the size is a multiple of 8 */
    uint64_t *items;
    keyed *addresses;
} send_buffer;

/* Takes its room from the task's scratch arena. Add nothing once the task has failed. */
void send_buffer_open(send_buffer *buffer, task *task, store *store, size_t item_size);

/* For items that go to `bins` bins in random order: the buffer grows with them, as far as memory allows. */
void send_buffer_open_wide(send_buffer *buffer, task *task, store *store, size_t item_size, uint64_t bins,
                           arena *arena);

void send_buffer_flush(send_buffer *buffer);

/* Room for one item, to be filled before the next call. */
static inline void *send_buffer_add(send_buffer *buffer, int rank, uint64_t bin)
{
    if (buffer->count == buffer->capacity)
        send_buffer_flush(buffer);
    buffer->addresses[buffer->count] = (keyed){bin, (uint64_t)rank << 32 | buffer->count};
    return buffer->items + buffer->count++ * (buffer->item_size / 8);
}

/* Collective. Sends what is left, and exchanges the store. */
whittle_status send_buffer_exchange(send_buffer *buffer);

/* A bin's items, end to end in `arena`, and their number. There are none after a failure. */
void *store_read_items(store *store, uint32_t bin, size_t item_size, store_access access, arena *arena,
                       size_t *count);
