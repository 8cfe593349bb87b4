/* The communicator: the ranks of one job, which are MPI processes, threads of one process, or one rank alone.
 *
 * Every collective first takes the collective status. Once any rank has failed, all ranks have its error and
 * every collective does nothing. So a rank may act on its own failure and skip ahead: whichever collective it
 * meets next ends the others' too, and none can be left waiting. */
#pragma once
#include "comm/clock.h"
#include "mesh/arena.h"
#include "mesh/box.h"
#include <stdint.h>

typedef struct comm comm;

/* Messages between any ranks, of which the receivers know nothing beforehand. */
typedef struct exchange {
    void *context;
    /* Puts the next message in `buffer`, and gives its size and its receiver; 0 when there are no more. */
    size_t (*fill)(void *context, void *buffer, int *rank);
    void *(*reserve)(void *context, size_t size); /* never NULL */
    void (*commit)(void *context, void *message, size_t size);
    char *buffers; /* one for each message in flight */
    size_t buffer_size, buffer_count;
} exchange;

enum { MOST_IN_FLIGHT = 8 };

typedef enum reduce_operation { REDUCE_SUM, REDUCE_MAX, REDUCE_MAX_REAL } reduce_operation;

/* What MPI and threads each supply. Only comm.c calls these. */
typedef struct transport {
    void (*reduce)(comm *comm, void *values, size_t count, reduce_operation operation);
    void (*broadcast)(comm *comm, int root, void *bytes, size_t size);
    /* `layout` has each rank's count of items, and then where each rank's begin. */
    void (*gather)(comm *comm, const void *items, size_t item_size, const int *layout, void *all);
    void (*exchange)(comm *comm, const exchange *exchange);
} transport;

/* What the ranks of one process share. */
typedef struct process_state {
    int ranks;
    _Atomic size_t own_bytes; /* the sum over their block pools and arenas */
    _Atomic bool is_cancelled;
} process_state;

struct comm {
    int rank, size;
    int host, host_size; /* the lowest rank on this rank's host, and how many are there */
    const transport *transport;
    void *link;             /* the transport's own */
    process_state *threads; /* NULL unless the ranks are threads */
    error_info *error;      /* borrowed; this rank's */
    bool has_failed;        /* and all ranks know it */
    moment waited;          /* for other ranks */
    uint64_t sent_bytes;
};

/* What each rank runs. It sets the communicator's `error`. */
typedef void rank_main(comm *comm, void *context);

/* The first rank of its process, which runs on the caller's thread. */
static inline bool comm_is_caller(const comm *comm)
{
    return !comm->threads || comm->rank == 0;
}

/* Gives every rank the error of the lowest rank that failed; a cancel counts last. Call it alone where ranks
 * must wait for each other, as before a step that cannot be undone. */
whittle_status collective_status(comm *comm);

/* Takes the collective error away, so that collectives work again. Every rank must come here, so the code
 * that leads here starts with collective_status and returns if that is a failure. */
error_info comm_recover(comm *comm);

/* In place. There is no sum of floats: it would depend on the number of ranks. */
void comm_sum(comm *comm, uint64_t *values, size_t count);
void comm_max(comm *comm, uint64_t *values, size_t count);
void comm_max_real(comm *comm, double *values, size_t count);
void comm_bounds(comm *comm, box *bounds);
void comm_broadcast(comm *comm, int root, void *bytes, size_t size);

static inline uint64_t comm_max_of(comm *comm, uint64_t own)
{
    comm_max(comm, &own, 1);
    return own;
}

/* Gives every rank all ranks' items, in rank order. NULL, and a `total` of 0, after a failure. */
void *comm_gather(comm *comm, const void *items, size_t count, size_t item_size, arena *arena, size_t *total);

void comm_exchange(comm *comm, const exchange *exchange);

/* Local. This rank's range of `count` things that are assigned in order, and the rank that has `index`. */
typedef struct share {
    uint64_t begin, end;
} share;

share comm_share(const comm *comm, uint64_t count);
int comm_share_owner(const comm *comm, uint64_t count, uint64_t index);
