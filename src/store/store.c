#include "store/store.h"
#include "mesh/packed.h"
#include "mesh/pages.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = JOINED_EXTENT_SIZE, SOME_BYTES = 512 << 10 };

typedef struct record_header {
    uint64_t bin, order, size;
} record_header;

struct store {
    task *task;
    record_log own;      /* keyed by bin */
    record_log outgoing; /* keyed by rank */
    uint64_t *bins;
    size_t bin_count;
};

static size_t stored_size(size_t size)
{
    return sizeof(record_header) + round_up(size, 8);
}

store *store_create(task *task)
{
    store *store = calloc(1, sizeof *store);
    if (!store) {
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
        return NULL;
    }
    store->task = task;
    log_open(&store->own, &task->pool);
    log_open(&store->outgoing, &task->pool);
    return store;
}

void store_destroy(store *store)
{
    if (!store)
        return;
    log_close(&store->own);
    log_close(&store->outgoing);
    free(store->bins);
    free(store);
}

void *store_put(store *store, int rank, uint64_t bin, uint64_t order, size_t size)
{
    if (!store)
        return NULL;
    if (size > INT_MAX - MESSAGE_SIZE)
        fail(&store->task->error, WHITTLE_NO_MEMORY, "a part of %zu bytes is too large to store", size);
    if (task_failed(store->task))
        return NULL;
    const bool own = rank == store->task->comm.rank;
    record_log *log = own ? &store->own : &store->outgoing;
    const size_t stored = stored_size(size);
    char *room = log_reserve(log, stored);
    if (!room || !log_commit(log, own ? bin : (uint64_t)rank, stored))
        return NULL;
    memset(room + stored - 8, 0, 8);
    *(record_header *)room = (record_header){bin, order, size};
    return room + sizeof(record_header);
}

bool store_put_copy(store *store, int rank, uint64_t bin, uint64_t order, const void *bytes, size_t size)
{
    void *room = store_put(store, rank, bin, order, size);
    if (room && size)
        memcpy(room, bytes, size);
    return room != NULL;
}

bool store_put_mesh(store *store, int rank, uint64_t bin, uint64_t order, const mesh *mesh)
{
    const submesh whole = whole_mesh(mesh);
    void *room = store_put(store, rank, bin, order, packed_size(&whole));
    if (room)
        mesh_pack(&whole, room);
    return room != NULL;
}

typedef struct sender {
    store *store;
    int ranks_done; /* it starts at the next rank up, so that not everyone talks to rank 0 first */
    size_t message_size;
    char *discard;
} sender;

static size_t fill_message(void *context, void *buffer, int *rank)
{
    sender *sender = context;
    task *task = sender->store->task;
    for (; sender->ranks_done < task->comm.size && !task_failed(task); sender->ranks_done++) {
        *rank = (task->comm.rank + sender->ranks_done) % task->comm.size;
        const size_t size =
            log_read(&sender->store->outgoing, (uint64_t)*rank, buffer, sender->message_size, true);
        task->comm.sent_bytes += size;
        if (size && !task_failed(task))
            return size;
    }
    return 0;
}

/* A rank that has failed still takes its messages, or their senders would wait for ever. */
static void *reserve_message(void *context, size_t size)
{
    const sender *sender = context;
    char *room = task_failed(sender->store->task) ? NULL : log_reserve(&sender->store->own, size);
    return room ? room : sender->discard;
}

static void commit_message(void *context, void *message, size_t size)
{
    const sender *sender = context;
    for (size_t at = 0; message != sender->discard && at < size;) {
        const record_header *header = (const record_header *)((char *)message + at);
        at += stored_size(header->size);
        if (!log_commit(&sender->store->own, header->bin, stored_size(header->size)))
            break;
    }
}

static void send_and_receive(task *task, store *store)
{
    uint64_t largest = MESSAGE_SIZE;
    if (store && log_sort(&store->outgoing) && store->outgoing.largest_extent > largest)
        largest = store->outgoing.largest_extent;
    comm_max(&task->comm, &largest, 1);
    const arena_mark mark = arena_save(&task->scratch);
    const size_t in_flight = ((size_t)MOST_IN_FLIGHT * MESSAGE_SIZE + largest - 1) / largest;
    sender sender = {store, 0, largest, arena_take(&task->scratch, largest, 1)};
    comm_exchange(&task->comm,
                  &(exchange){&sender, fill_message, reserve_message, commit_message,
                              arena_take(&task->scratch, in_flight, largest), largest, in_flight});
    arena_restore(&task->scratch, mark);
}

static void list_bins(store *store)
{
    const record_log *own = &store->own;
    size_t count = 0;
    for (size_t i = 0; i < own->count; i++)
        count += i == 0 || own->extents[i].key != own->extents[i - 1].key;
    store->bins = malloc((count + 1) * sizeof *store->bins);
    if (!store->bins) {
        fail(&store->task->error, WHITTLE_NO_MEMORY, "out of memory");
        return;
    }
    for (size_t i = 0; i < own->count; i++)
        if (i == 0 || own->extents[i].key != own->extents[i - 1].key)
            store->bins[store->bin_count++] = own->extents[i].key;
}

void store_seal(store *store)
{
    if (!store || task_failed(store->task) || !log_sort(&store->own))
        return;
    list_bins(store);
    log_close(&store->outgoing);
    log_open(&store->outgoing, &store->task->pool);
    if (store->task->pool.spill.size) /* the last step's working memory would keep blocks out of the next */
        arena_trim(&store->task->scratch);
}

whittle_status store_exchange(task *task, store *store)
{
    if (task->comm.size > 1)
        send_and_receive(task, store);
    store_seal(store);
    return task->error.status;
}

size_t store_bin_count(const store *store)
{
    return store ? store->bin_count : 0;
}

const uint64_t *store_bins(const store *store)
{
    return store ? store->bins : NULL;
}

uint64_t store_bin(const store *store, size_t index)
{
    return store->bins[index];
}

/* Not NULL, since callers add the count to it. */
static record_list no_records(void)
{
    static const record none;
    return (record_list){(record *)&none, 0};
}

static record_list list_records(char *bytes, size_t size, arena *arena)
{
    size_t count = 0;
    for (size_t at = 0; at < size; at += stored_size(((const record_header *)(bytes + at))->size))
        count++;
    record *items = ARENA_NEW(arena, record, count);
    const arena_mark mark = arena_save(arena);
    keyed *order = ARENA_NEW(arena, keyed, 2 * count);
    if (arena_failed(arena))
        return no_records();
    for (size_t i = 0, at = 0; i < count; i++) {
        const record_header *header = (const record_header *)(bytes + at);
        order[i] = (keyed){header->order, at};
        at += stored_size(header->size);
    }
    sort_keyed(order, order + count, count);
    for (size_t i = 0; i < count; i++) {
        record_header *header = (record_header *)(bytes + order[i].value);
        items[i] = (record){header->order, header->size, header + 1};
    }
    arena_restore(arena, mark);
    return (record_list){items, count};
}

record_list store_read(store *store, uint64_t bin, store_access access, arena *arena)
{
    if (!store)
        return no_records();
    const size_t size = log_size(&store->own, bin);
    char *bytes = arena_take(arena, size, 1);
    if (!arena_failed(arena))
        log_read(&store->own, bin, bytes, size, access == STORE_CONSUME);
    return arena_failed(arena) ? no_records() : list_records(bytes, size, arena);
}

void store_expect(const store *store, uint64_t bin)
{
    if (store)
        log_expect(&store->own, bin);
}

record_list store_take_some(store *store, uint64_t bin, arena *arena)
{
    if (!store)
        return no_records();
    const size_t room = store->own.largest_extent + SOME_BYTES;
    char *bytes = arena_take(arena, room, 1);
    const size_t size = arena_failed(arena) ? 0 : log_read(&store->own, bin, bytes, room, true);
    return arena_failed(arena) ? no_records() : list_records(bytes, size, arena);
}

static record_header header_at(const store *store, uint64_t bin, size_t offset)
{
    record_header header = {0};
    log_read_part(&store->own, bin, offset, &header, sizeof header);
    return header;
}

size_t store_bin_size(const store *store, uint64_t bin)
{
    return store ? log_size(&store->own, bin) : 0;
}

size_t store_record_size(const store *store, uint64_t bin, keyed ticket)
{
    return header_at(store, bin, ticket.value).size;
}

void store_fetch_part(store *store, uint64_t bin, keyed ticket, size_t offset, void *to, size_t size)
{
    log_read_part(&store->own, bin, ticket.value + sizeof(record_header) + offset, to, size);
}

const keyed *store_tickets(store *store, uint64_t bin, arena *arena, size_t *count)
{
    const size_t size = store_bin_size(store, bin);
    size_t found = 0;
    for (size_t at = 0; at < size && !arena_failed(arena); found++)
        at += stored_size(header_at(store, bin, at).size);
    keyed *tickets = ARENA_NEW(arena, keyed, 2 * found);
    for (size_t i = 0, at = 0; i < found && !arena_failed(arena); i++) {
        const record_header header = header_at(store, bin, at);
        tickets[i] = (keyed){header.order, at};
        at += stored_size(header.size);
    }
    *count = arena_failed(arena) ? 0 : found;
    if (*count)
        sort_keyed(tickets, tickets + *count, *count);
    return tickets;
}

void *store_fetch(store *store, uint64_t bin, keyed ticket, size_t most, arena *arena)
{
    const size_t whole = arena_failed(arena) ? 0 : store_record_size(store, bin, ticket);
    const size_t size = whole < most ? whole : most;
    void *bytes = arena_take(arena, size, 1);
    if (size && !arena_failed(arena))
        store_fetch_part(store, bin, ticket, 0, bytes, size);
    return arena_failed(arena) ? NULL : bytes;
}
