#include "team/store.h"
#include "mesh/packed.h"
#include "mesh/pages.h"
#include "mesh/sort.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = JOINED_EXTENT_SIZE, SOME_BYTES = 512 << 10 };

typedef struct parcel_header {
    uint64_t bin, order, size;
} parcel_header;

struct store {
    team *team;
    shelf own;      /* keyed by bin */
    shelf outgoing; /* keyed by rank */
    uint64_t *bins;
    size_t bin_count;
};

static size_t stored_size(size_t size)
{
    return sizeof(parcel_header) + round_up(size, 8);
}

store *store_create(team *team)
{
    store *store = calloc(1, sizeof *store);
    if (!store) {
        fail(&team->fault, WHITTLE_NO_MEMORY, "out of memory");
        return NULL;
    }
    store->team = team;
    shelf_open(&store->own, &team->depot);
    shelf_open(&store->outgoing, &team->depot);
    return store;
}

void store_destroy(store *store)
{
    if (!store)
        return;
    shelf_close(&store->own);
    shelf_close(&store->outgoing);
    free(store->bins);
    free(store);
}

void *store_put(store *store, int rank, uint64_t bin, uint64_t order, size_t size)
{
    if (!store)
        return NULL;
    if (size > INT_MAX - MESSAGE_SIZE)
        fail(&store->team->fault, WHITTLE_NO_MEMORY, "a part of %zu bytes is too large to store", size);
    if (team_failed(store->team))
        return NULL;
    const bool own = rank == store->team->rank;
    shelf *shelf = own ? &store->own : &store->outgoing;
    const size_t stored = stored_size(size);
    char *room = shelf_reserve(shelf, stored);
    if (!room || !shelf_commit(shelf, own ? bin : (uint64_t)rank, stored))
        return NULL;
    memset(room + stored - 8, 0, 8);
    *(parcel_header *)room = (parcel_header){bin, order, size};
    return room + sizeof(parcel_header);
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
    const excerpt whole = whole_mesh(mesh);
    void *room = store_put(store, rank, bin, 0, packed_size(&whole));
    if (room)
        mesh_pack(&whole, room);
    return room != NULL;
}

/* Sending starts at the next rank up, so that not everyone talks to rank 0 first. */
typedef struct courier {
    store *store;
    int ranks_done;
    char *outbox, *discard;
    size_t box_size;
    MPI_Request request;
} courier;

/* False when all has been sent. */
static bool send_next(courier *courier)
{
    team *team = courier->store->team;
    shelf *outgoing = &courier->store->outgoing;
    for (; courier->ranks_done < team->size && !team_failed(team); courier->ranks_done++) {
        const int rank = (team->rank + courier->ranks_done) % team->size;
        const size_t size = shelf_read(outgoing, (uint64_t)rank, courier->outbox, courier->box_size, true);
        if (size && !team_failed(team)) {
            MPI_Issend(courier->outbox, (int)size, MPI_BYTE, rank, TAG_PARCELS, team->comm,
                       &courier->request);
            team->sent_bytes += size;
            return true;
        }
    }
    return false;
}

static bool receive_next(courier *courier)
{
    team *team = courier->store->team;
    int arrived = 0, size = 0;
    MPI_Message message;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, TAG_PARCELS, team->comm, &arrived, &message, &status);
    if (!arrived)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    shelf *own = &courier->store->own;
    char *room = team_failed(team) ? NULL : shelf_reserve(own, (size_t)size);
    /* A rank that has failed still takes its messages, or their senders would wait for ever. */
    MPI_Mrecv(room ? room : courier->discard, size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    for (size_t at = 0; room && at < (size_t)size;) {
        const parcel_header *header = (const parcel_header *)(room + at);
        at += stored_size(header->size);
        if (!shelf_commit(own, header->bin, stored_size(header->size)))
            break;
    }
    return true;
}

/* Hoefler, Siebert and Lumsdaine's sparse exchange (2010): a rank enters a non-blocking barrier once its
 * synchronous sends are matched, and receives until the barrier completes. */
static void exchange(courier *courier)
{
    team *team = courier->store->team;
    bool in_barrier = false;
    for (int finished = 1; !(finished && in_barrier);) {
        const moment start = progress_now();
        bool worked = finished && send_next(courier);
        if (finished && !worked) {
            MPI_Ibarrier(team->comm, &courier->request);
            in_barrier = true;
        }
        worked |= receive_next(courier);
        MPI_Test(&courier->request, &finished, MPI_STATUS_IGNORE);
        if (!worked)
            progress_waited(&team->progress, start);
    }
}

static void send_and_receive(team *team, store *store)
{
    courier courier = {.store = store, .request = MPI_REQUEST_NULL};
    uint64_t largest = MESSAGE_SIZE;
    if (store && shelf_sort(&store->outgoing) && store->outgoing.largest_extent > largest)
        largest = store->outgoing.largest_extent;
    team_max(team, &largest, 1);
    const arena_mark mark = arena_save(&team->scratch);
    courier.box_size = largest;
    courier.outbox = arena_take(&team->scratch, largest, 1);
    courier.discard = arena_take(&team->scratch, largest, 1);
    if (team_agree(team) == WHITTLE_OK && store)
        exchange(&courier);
    arena_restore(&team->scratch, mark);
}

static void list_bins(store *store)
{
    const shelf *own = &store->own;
    size_t count = 0;
    for (size_t i = 0; i < own->count; i++)
        count += i == 0 || own->extents[i].key != own->extents[i - 1].key;
    store->bins = malloc((count + 1) * sizeof *store->bins);
    if (!store->bins) {
        fail(&store->team->fault, WHITTLE_NO_MEMORY, "out of memory");
        return;
    }
    for (size_t i = 0; i < own->count; i++)
        if (i == 0 || own->extents[i].key != own->extents[i - 1].key)
            store->bins[store->bin_count++] = own->extents[i].key;
}

whittle_status store_deliver(team *team, store *store)
{
    if (team->size > 1)
        send_and_receive(team, store);
    if (store && !team_failed(team) && shelf_sort(&store->own)) {
        list_bins(store);
        shelf_close(&store->outgoing);
        shelf_open(&store->outgoing, &team->depot);
    }
    if (team->depot.scratch.size) /* the last step's working memory would keep blocks out of the next */
        arena_trim(&team->scratch);
    return team_agree(team);
}

size_t store_bin_count(const store *store)
{
    return store ? store->bin_count : 0;
}

uint64_t store_bin(const store *store, size_t index)
{
    return store->bins[index];
}

static parcels list_parcels(char *bytes, size_t size, arena *arena)
{
    size_t count = 0;
    for (size_t at = 0; at < size; at += stored_size(((const parcel_header *)(bytes + at))->size))
        count++;
    parcel *items = ARENA_NEW(arena, parcel, count);
    const arena_mark mark = arena_save(arena);
    keyed *order = ARENA_NEW(arena, keyed, 2 * count);
    if (arena_failed(arena))
        return (parcels){0};
    for (size_t i = 0, at = 0; i < count; i++) {
        const parcel_header *header = (const parcel_header *)(bytes + at);
        order[i] = (keyed){header->order, at};
        at += stored_size(header->size);
    }
    sort_keyed(order, order + count, count);
    for (size_t i = 0; i < count; i++) {
        parcel_header *header = (parcel_header *)(bytes + order[i].value);
        items[i] = (parcel){header->order, header->size, header + 1};
    }
    arena_restore(arena, mark);
    return (parcels){items, count};
}

parcels store_read(store *store, uint64_t bin, store_access access, arena *arena)
{
    if (!store)
        return (parcels){0};
    const size_t size = shelf_size(&store->own, bin);
    char *bytes = arena_take(arena, size, 1);
    if (!arena_failed(arena))
        shelf_read(&store->own, bin, bytes, size, access == STORE_CONSUME);
    return arena_failed(arena) ? (parcels){0} : list_parcels(bytes, size, arena);
}

parcels store_take_some(store *store, uint64_t bin, arena *arena)
{
    if (!store)
        return (parcels){0};
    const size_t room = store->own.largest_extent + SOME_BYTES;
    char *bytes = arena_take(arena, room, 1);
    const size_t size = arena_failed(arena) ? 0 : shelf_read(&store->own, bin, bytes, room, true);
    return arena_failed(arena) ? (parcels){0} : list_parcels(bytes, size, arena);
}

static parcel_header header_at(const store *store, uint64_t bin, size_t offset)
{
    parcel_header header = {0};
    shelf_read_part(&store->own, bin, offset, &header, sizeof header);
    return header;
}

const keyed *store_tickets(store *store, uint64_t bin, arena *arena, size_t *count)
{
    const size_t size = store ? shelf_size(&store->own, bin) : 0;
    size_t found = 0;
    for (size_t at = 0; at < size && !arena_failed(arena); found++)
        at += stored_size(header_at(store, bin, at).size);
    keyed *tickets = ARENA_NEW(arena, keyed, 2 * found);
    for (size_t i = 0, at = 0; i < found && !arena_failed(arena); i++) {
        const parcel_header header = header_at(store, bin, at);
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
        shelf_read_part(&store->own, bin, ticket.value + sizeof(parcel_header), bytes, size);
    return arena_failed(arena) ? NULL : bytes;
}

bool store_read_mesh(store *store, uint64_t bin, store_access access, const layout *layout, arena *arena,
                     mesh *mesh)
{
    const parcels found = store_read(store, bin, access, arena);
    return found.count && mesh_unpack(mesh, layout, found.items[0].bytes, arena);
}
