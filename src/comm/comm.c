#include "comm/comm.h"
#include <limits.h>
#include <string.h>

whittle_status collective_status(comm *comm)
{
    const whittle_status own = comm->error->status;
    if (comm->size == 1 || comm->has_failed)
        return own;
    const moment start = moment_now();
    uint64_t key = own ? (uint64_t)(own != WHITTLE_CANCELLED) << 32 | (uint64_t)(comm->size - comm->rank) : 0;
    comm->transport->reduce(comm, &key, 1, REDUCE_MAX);
    comm->has_failed = key != 0;
    if (key)
        comm->transport->broadcast(comm, comm->size - (int)(uint32_t)key, comm->error, sizeof *comm->error);
    add_time_since(&comm->waited, start);
    return comm->error->status;
}

error_info comm_recover(comm *comm)
{
    collective_status(comm);
    const error_info error = *comm->error;
    *comm->error = (error_info){0};
    comm->has_failed = false;
    return error;
}

static bool must_communicate(comm *comm)
{
    return collective_status(comm) == WHITTLE_OK && comm->size > 1;
}

static void reduce(comm *comm, void *values, size_t count, reduce_operation operation)
{
    if (!must_communicate(comm))
        return;
    const moment start = moment_now();
    comm->transport->reduce(comm, values, count, operation);
    add_time_since(&comm->waited, start);
}

void comm_sum(comm *comm, uint64_t *values, size_t count)
{
    reduce(comm, values, count, REDUCE_SUM);
}

void comm_max(comm *comm, uint64_t *values, size_t count)
{
    reduce(comm, values, count, REDUCE_MAX);
}

void comm_max_real(comm *comm, double *values, size_t count)
{
    reduce(comm, values, count, REDUCE_MAX_REAL);
}

void comm_bounds(comm *comm, box *bounds)
{
    const double *lower = bounds->lower, *upper = bounds->upper;
    double most[] = {-lower[0], -lower[1], -lower[2], upper[0], upper[1], upper[2]};
    comm_max_real(comm, most, 6);
    for (int axis = 0; axis < 3; axis++) { /* without a -0, which would depend on the ranks */
        bounds->lower[axis] = 0.0 - most[axis];
        bounds->upper[axis] = 0.0 + most[3 + axis];
    }
}

void comm_broadcast(comm *comm, int root, void *bytes, size_t size)
{
    if (!must_communicate(comm))
        return;
    const moment start = moment_now();
    comm->transport->broadcast(comm, root, bytes, size);
    add_time_since(&comm->waited, start);
}

void *comm_gather(comm *comm, const void *items, size_t count, size_t item_size, arena *arena, size_t *total)
{
    const size_t ranks = (size_t)comm->size;
    uint64_t *counts = ARENA_ZEROED(arena, uint64_t, ranks), sum = 0;
    int *layout = ARENA_NEW(arena, int, 2 * ranks);
    if (counts)
        counts[comm->rank] = count;
    comm_sum(comm, counts, ranks);
    for (size_t rank = 0; counts && layout && rank < ranks; sum += counts[rank++]) {
        layout[rank] = (int)counts[rank];
        layout[ranks + rank] = (int)sum;
    }
    if (sum > INT_MAX)
        fail(comm->error, WHITTLE_NO_MEMORY, "%zu items are too many to give to every rank", (size_t)sum);
    void *all = arena_failed(arena) ? NULL : arena_take(arena, sum, item_size);
    *total = collective_status(comm) == WHITTLE_OK ? sum : 0;
    if (arena_failed(arena) || !all)
        return NULL;
    const moment start = moment_now();
    if (ranks > 1)
        comm->transport->gather(comm, items, item_size, layout, all);
    else if (count)
        memcpy(all, items, count * item_size);
    add_time_since(&comm->waited, start);
    comm->sent_bytes += count * item_size * (ranks - 1);
    return all;
}

void comm_exchange(comm *comm, const exchange *exchange)
{
    if (must_communicate(comm))
        comm->transport->exchange(comm, exchange);
}

/* The first count % size ranks take one more than the rest. */
share comm_share(const comm *comm, uint64_t count)
{
    const uint64_t rank = (uint64_t)comm->rank, each = count / (uint64_t)comm->size;
    const uint64_t extra = count % (uint64_t)comm->size;
    const uint64_t begin = rank * each + (rank < extra ? rank : extra);
    return (share){begin, begin + each + (rank < extra)};
}

int comm_share_owner(const comm *comm, uint64_t count, uint64_t index)
{
    const uint64_t each = count / (uint64_t)comm->size, extra = count % (uint64_t)comm->size;
    return (int)(index < extra * (each + 1) ? index / (each + 1) : (index - extra) / each);
}
