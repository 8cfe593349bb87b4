#include "team/store.h"
#include "mesh/packed.h"
#include "mesh/pages.h"
#include "mesh/sort.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 256 << 10 };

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
    size_t first, sent; /* extents of the outgoing shelf */
    char *outbox, *discard;
    MPI_Request request;
} courier;

static void send_next(courier *courier)
{
    team *team = courier->store->team;
    shelf *outgoing = &courier->store->outgoing;
    const uint64_t rank = outgoing->extents[(courier->first + courier->sent) % outgoing->count].key;
    size_t size = 0;
    for (; courier->sent < outgoing->count; courier->sent++) {
        extent *next = &outgoing->extents[(courier->first + courier->sent) % outgoing->count];
        if (next->key != rank || (size && size + next->size > MESSAGE_SIZE))
            break;
        if (!shelf_read(outgoing, next, courier->outbox + size))
            return;
        size += next->size;
        shelf_release(outgoing, next);
    }
    MPI_Issend(courier->outbox, (int)size, MPI_BYTE, (int)rank, TAG_PARCELS, team->comm, &courier->request);
    team->sent_bytes += size;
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
    double idle_since = progress_clock();
    for (int finished = 0; !(finished && in_barrier);) {
        bool worked = false;
        if (finished && courier->sent < courier->store->outgoing.count && !team_failed(team)) {
            send_next(courier);
            worked = true;
        } else if (finished) {
            MPI_Ibarrier(team->comm, &courier->request);
            in_barrier = true;
        }
        worked |= receive_next(courier);
        MPI_Test(&courier->request, &finished, MPI_STATUS_IGNORE);
        const double now = progress_clock();
        team->waited_seconds += worked ? 0 : now - idle_since;
        idle_since = now;
    }
}

static void send_and_receive(team *team, store *store)
{
    courier courier = {.store = store, .request = MPI_REQUEST_NULL};
    uint64_t largest = MESSAGE_SIZE;
    if (store && shelf_sort(&store->outgoing)) {
        for (size_t i = 0; i < store->outgoing.count; i++) {
            const extent *at = &store->outgoing.extents[i];
            largest = at->size > largest ? at->size : largest;
            courier.first += at->key < (uint64_t)team->rank;
        }
    }
    team_max(team, &largest, 1);
    const arena_mark mark = arena_save(&team->scratch);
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
        shelf_close(&store->outgoing); /* frees its scratch file */
        shelf_open(&store->outgoing, &team->depot);
    }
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

static size_t first_extent(const shelf *shelf, uint64_t key)
{
    size_t low = 0, high = shelf->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (shelf->extents[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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
    shelf *own = &store->own;
    const size_t first = first_extent(own, bin);
    size_t end = first, size = 0;
    for (; end < own->count && own->extents[end].key == bin; end++)
        size += own->extents[end].size;
    char *bytes = arena_take(arena, size, 1);
    for (size_t i = first, at = 0; i < end && !arena_failed(arena); i++) {
        shelf_read(own, &own->extents[i], bytes + at);
        at += own->extents[i].size;
        if (access == STORE_CONSUME)
            shelf_release(own, &own->extents[i]);
    }
    return arena_failed(arena) ? (parcels){0} : list_parcels(bytes, size, arena);
}

bool store_read_mesh(store *store, uint64_t bin, store_access access, const layout *layout, arena *arena,
                     mesh *mesh)
{
    const parcels found = store_read(store, bin, access, arena);
    return found.count && mesh_unpack(mesh, layout, found.items[0].bytes, arena);
}
