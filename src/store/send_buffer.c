#include "store/send_buffer.h"
#include <string.h>

/* A record and its index entry cost about 50 bytes, which 32 items make small. The buffer takes at most a
 * 32nd of the pool's limit. */
enum { LEAST_ITEMS = 16384, MOST_ITEMS = 1 << 22, ITEMS_PER_RECORD = 32, PARTS_OF_LIMIT = 32 };

void send_buffer_open_wide(send_buffer *buffer, task *task, store *store, size_t item_size, uint64_t bins,
                           arena *arena)
{
    const size_t allowed = task->pool.limit / PARTS_OF_LIMIT / (item_size + 2 * sizeof(keyed));
    size_t capacity = LEAST_ITEMS;
    while (capacity < ITEMS_PER_RECORD * bins && capacity < MOST_ITEMS && 2 * capacity <= allowed)
        capacity *= 2;
    *buffer = (send_buffer){task,
                            store,
                            item_size,
                            0,
                            capacity,
                            arena_take(arena, capacity, item_size),
                            ARENA_NEW(arena, keyed, 2 * capacity)};
}

void send_buffer_open(send_buffer *buffer, task *task, store *store, size_t item_size)
{
    send_buffer_open_wide(buffer, task, store, item_size, 0, &task->scratch);
}

static inline __attribute__((always_inline)) void copy_items(char *to, const send_buffer *buffer, size_t size,
                                                             size_t begin, size_t end)
{
    const char *items = (const char *)buffer->items;
    const keyed *addresses = buffer->addresses;
    for (size_t i = begin; i < end; i++, to += size)
        memcpy(to, items + (uint32_t)addresses[i].value * size, size);
}

void send_buffer_flush(send_buffer *buffer)
{
    const keyed *addresses = buffer->addresses;
    sort_keyed(buffer->addresses, buffer->addresses + buffer->count, buffer->count);
    for (size_t begin = 0, end = 0; begin < buffer->count; begin = end) {
        const uint64_t bin = addresses[begin].key, rank = addresses[begin].value >> 32;
        while (end < buffer->count && addresses[end].key == bin && addresses[end].value >> 32 == rank)
            end++;
        char *to = store_put(buffer->store, (int)rank, bin, 0, (end - begin) * buffer->item_size);
        if (to && buffer->item_size == 16) /* the usual sizes, as constants */
            copy_items(to, buffer, 16, begin, end);
        else if (to && buffer->item_size == 24)
            copy_items(to, buffer, 24, begin, end);
        else if (to)
            copy_items(to, buffer, buffer->item_size, begin, end);
    }
    buffer->count = 0;
}

whittle_status send_buffer_exchange(send_buffer *buffer)
{
    if (buffer->count)
        send_buffer_flush(buffer);
    return store_exchange(buffer->task, buffer->store);
}

void *store_read_items(store *store, uint32_t bin, size_t item_size, store_access access, arena *arena,
                       size_t *count)
{
    const record_list found = store_read(store, bin, access, arena);
    size_t size = 0;
    for (size_t i = 0; i < found.count; i++)
        size += found.items[i].size;
    char *items = arena_take(arena, size, 1);
    for (size_t i = 0, at = 0; items && i < found.count; at += found.items[i++].size)
        memcpy(items + at, found.items[i].bytes, found.items[i].size);
    *count = items ? size / item_size : 0;
    return items;
}
