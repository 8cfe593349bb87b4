/* The store: numbered bins of parcels, spread over the ranks, that spill to disk under a memory limit.
 *
 * It is filled, delivered once, and then read. Every distributed step is made of these: put each parcel in
 * a bin of the rank that needs it, deliver, and work through one's own bins one at a time. */
#pragma once
#include "mesh/mesh.h"
#include "mesh/parcel.h"
#include "mesh/sort.h"
#include "team/team.h"

typedef struct store store;

/* NULL on failure, which the calls below accept and treat as an empty store. */
store *store_create(team *team);
void store_destroy(store *store);

/* Room for a parcel of under 2 GiB, aligned to 8, to be filled before the next put to any store.
 * Parcels of one bin need different orders, unless their sequence does not matter. NULL on failure. */
void *store_put(store *store, int rank, uint64_t bin, uint64_t order, size_t size);
bool store_put_copy(store *store, int rank, uint64_t bin, uint64_t order, const void *bytes, size_t size);

/* A whole mesh, packed, as a bin's one parcel. False on failure. */
bool store_put_mesh(store *store, int rank, uint64_t bin, const mesh *mesh);

/* Collective; agrees inside. Ranks talk only to those that they have parcels for. */
whittle_status store_deliver(team *team, store *store);

/* This rank's bins that got a parcel, in rising order. */
size_t store_bin_count(const store *store);
uint64_t store_bin(const store *store, size_t index);

typedef enum store_access { STORE_KEEP, STORE_CONSUME } store_access;

/* Copies a bin's parcels, sorted by order, to `arena`. There are none after a failure. */
parcels store_read(store *store, uint64_t bin, store_access access, arena *arena);
/* Consumes about a mebibyte of a bin that may be too large to read at once: any of its parcels, and none once
 * it is empty. */
parcels store_take_some(store *store, uint64_t bin, arena *arena);

/* For going through a large bin of some hundreds of parcels in order, one at a time. A ticket is a parcel's
 * order and place; there are none after a failure. Fetching copies at most `most` of its first bytes, or
 * gives NULL. */
const keyed *store_tickets(store *store, uint64_t bin, arena *arena, size_t *count);
void *store_fetch(store *store, uint64_t bin, keyed ticket, size_t most, arena *arena);

/* For a bin that store_put_mesh filled. False on failure. */
bool store_read_mesh(store *store, uint64_t bin, store_access access, const layout *layout, arena *arena,
                     mesh *mesh);
