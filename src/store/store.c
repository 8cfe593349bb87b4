#include "store/store.h"
#include "mesh/packed.h"
#include "mesh/pages.h"
#include "mesh/sort.h"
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
    const bool own = rank == store->task->rank;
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

bool store_put_mesh(store *store, int rank, uint64_t bin, const mesh *mesh)
{
    const submesh whole = whole_mesh(mesh);
    void *room = store_put(store, rank, bin, 0, packed_size(&whole));
    if (room)
        mesh_pack(&whole, room);
    return room != NULL;
}

/* Sending starts at the next rank up, so that not everyone talks to rank 0 first. */
typedef struct exchanger {
    store *store;
    int ranks_done;
    char *outbox, *discard;
    size_t box_size;
    MPI_Request request;
} exchanger;

/* False when all has been sent. */
static bool send_next(exchanger *exchanger)
{
    task *task = exchanger->store->task;
    record_log *outgoing = &exchanger->store->outgoing;
    for (; exchanger->ranks_done < task->size && !task_failed(task); exchanger->ranks_done++) {
        const int rank = (task->rank + exchanger->ranks_done) % task->size;
        const size_t size = log_read(outgoing, (uint64_t)rank, exchanger->outbox, exchanger->box_size, true);
        if (size && !task_failed(task)) {
            MPI_Issend(exchanger->outbox, (int)size, MPI_BYTE, rank, TAG_RECORDS, task->comm,
                       &exchanger->request);
            task->sent_bytes += size;
            return true;
        }
    }
    return false;
}

static bool receive_next(exchanger *exchanger)
{
    task *task = exchanger->store->task;
    int arrived = 0, size = 0;
    MPI_Message message;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, TAG_RECORDS, task->comm, &arrived, &message, &status);
    if (!arrived)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    record_log *own = &exchanger->store->own;
    char *room = task_failed(task) ? NULL : log_reserve(own, (size_t)size);
    /* A rank that has failed still takes its messages, or their senders would wait for ever. */
    MPI_Mrecv(room ? room : exchanger->discard, size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    for (size_t at = 0; room && at < (size_t)size;) {
        const record_header *header = (const record_header *)(room + at);
        at += stored_size(header->size);
        if (!log_commit(own, header->bin, stored_size(header->size)))
            break;
    }
    return true;
}

/* Hoefler, Siebert and Lumsdaine's sparse exchange (2010): a rank enters a non-blocking barrier once its
 * synchronous sends are matched, and receives until the barrier completes. */
static void exchange(exchanger *exchanger)
{
    task *task = exchanger->store->task;
    bool in_barrier = false;
    for (int finished = 1; !(finished && in_barrier);) {
        const moment start = progress_now();
        bool worked = finished && send_next(exchanger);
        if (finished && !worked) {
            MPI_Ibarrier(task->comm, &exchanger->request);
            in_barrier = true;
        }
        worked |= receive_next(exchanger);
        MPI_Test(&exchanger->request, &finished, MPI_STATUS_IGNORE);
        if (!worked)
            progress_waited(&task->progress, start);
    }
}

static void send_and_receive(task *task, store *store)
{
    exchanger exchanger = {.store = store, .request = MPI_REQUEST_NULL};
    uint64_t largest = MESSAGE_SIZE;
    if (store && log_sort(&store->outgoing) && store->outgoing.largest_extent > largest)
        largest = store->outgoing.largest_extent;
    comm_max(task, &largest, 1);
    const arena_mark mark = arena_save(&task->scratch);
    exchanger.box_size = largest;
    exchanger.outbox = arena_take(&task->scratch, largest, 1);
    exchanger.discard = arena_take(&task->scratch, largest, 1);
    if (collective_status(task) == WHITTLE_OK && store)
        exchange(&exchanger);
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

whittle_status store_exchange(task *task, store *store)
{
    if (task->size > 1)
        send_and_receive(task, store);
    if (store && !task_failed(task) && log_sort(&store->own)) {
        list_bins(store);
        log_close(&store->outgoing);
        log_open(&store->outgoing, &task->pool);
    }
    if (task->pool.scratch.size) /* the last step's working memory would keep blocks out of the next */
        arena_trim(&task->scratch);
    return collective_status(task);
}

size_t store_bin_count(const store *store)
{
    return store ? store->bin_count : 0;
}

uint64_t store_bin(const store *store, size_t index)
{
    return store->bins[index];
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
        return (record_list){0};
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
        return (record_list){0};
    const size_t size = log_size(&store->own, bin);
    char *bytes = arena_take(arena, size, 1);
    if (!arena_failed(arena))
        log_read(&store->own, bin, bytes, size, access == STORE_CONSUME);
    return arena_failed(arena) ? (record_list){0} : list_records(bytes, size, arena);
}

record_list store_take_some(store *store, uint64_t bin, arena *arena)
{
    if (!store)
        return (record_list){0};
    const size_t room = store->own.largest_extent + SOME_BYTES;
    char *bytes = arena_take(arena, room, 1);
    const size_t size = arena_failed(arena) ? 0 : log_read(&store->own, bin, bytes, room, true);
    return arena_failed(arena) ? (record_list){0} : list_records(bytes, size, arena);
}

static record_header header_at(const store *store, uint64_t bin, size_t offset)
{
    record_header header = {0};
    log_read_part(&store->own, bin, offset, &header, sizeof header);
    return header;
}

const keyed *store_tickets(store *store, uint64_t bin, arena *arena, size_t *count)
{
    const size_t size = store ? log_size(&store->own, bin) : 0;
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
    sort_keyed(tickets, tickets + *count, *count);
    return tickets;
}

void *store_fetch(store *store, uint64_t bin, keyed ticket, size_t most, arena *arena)
{
    const size_t whole = arena_failed(arena) ? 0 : header_at(store, bin, ticket.value).size;
    const size_t size = whole < most ? whole : most;
    void *bytes = arena_take(arena, size, 1);
    if (size && !arena_failed(arena))
        log_read_part(&store->own, bin, ticket.value + sizeof(record_header), bytes, size);
    return arena_failed(arena) ? NULL : bytes;
}

bool store_read_mesh(store *store, uint64_t bin, store_access access, const layout *layout, arena *arena,
                     mesh *mesh)
{
    const record_list found = store_read(store, bin, access, arena);
    return found.count && mesh_unpack(mesh, layout, found.items[0].bytes, arena);
}
