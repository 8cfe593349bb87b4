/* The store: numbered bins of records, spread over the ranks, that spill to disk under a memory limit.
 *
 * It is filled, exchanged once, and then read. Every distributed step is made of these: put each record in
 * a bin of the rank that needs it, exchange, and work through one's own bins one at a time. */
#pragma once
#include "mesh/mesh.h"
#include "mesh/record.h"
#include "mesh/sort.h"
#include "store/progress.h"

typedef struct store store;

/* NULL on failure, which the calls below accept and treat as an empty store. */
store *store_create(task *task);
void store_destroy(store *store);

/* Room for a record of under 2 GiB, aligned to 8, to be filled before the next put to any store.
 * Records of one bin need different orders, unless their sequence does not matter. NULL on failure. */
void *store_put(store *store, int rank, uint64_t bin, uint64_t order, size_t size);
bool store_put_copy(store *store, int rank, uint64_t bin, uint64_t order, const void *bytes, size_t size);

/* A whole mesh, packed. False on failure. */
bool store_put_mesh(store *store, int rank, uint64_t bin, uint64_t order, const mesh *mesh);

/* Collective. Ranks talk only to those that they have records for. */
whittle_status store_exchange(task *task, store *store);
/* In its place, for a store that every rank has filled only for itself. */
void store_seal(store *store);

/* This rank's bins that got a record, in rising order. */
size_t store_bin_count(const store *store);
const uint64_t *store_bins(const store *store);
uint64_t store_bin(const store *store, size_t index);

typedef enum store_access { STORE_KEEP, STORE_CONSUME } store_access;

/* Copies a bin's records, sorted by order, to `arena`. There are none after a failure. */
record_list store_read(store *store, uint64_t bin, store_access access, arena *arena);
/* Announces a read that is not of the next bin, so that the disk can work meanwhile. */
void store_expect(const store *store, uint64_t bin);
/* Consumes about a mebibyte of a bin that may be too large to read at once: any of its records, and none once
 * it is empty. */
record_list store_take_some(store *store, uint64_t bin, arena *arena);

/* For going through a large bin of some hundreds of records in order, one at a time. A ticket is a record's
 * order and place; there are none after a failure. Fetching copies at most `most` of its first bytes, or
 * gives NULL. */
const keyed *store_tickets(store *store, uint64_t bin, arena *arena, size_t *count);
void *store_fetch(store *store, uint64_t bin, keyed ticket, size_t most, arena *arena);
/* Copies `size` of the record's bytes, from `offset` on. */
void store_fetch_part(store *store, uint64_t bin, keyed ticket, size_t offset, void *to, size_t size);
/* The bytes that store_read would take, and those of one record. */
size_t store_bin_size(const store *store, uint64_t bin);
size_t store_record_size(const store *store, uint64_t bin, keyed ticket);
