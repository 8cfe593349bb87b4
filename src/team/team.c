#include "team/team.h"
#include "team/budget.h"
#include "team/checkpoint.h"
#include "team/machine.h"
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* MPI counts in int, and its buffers grow with the message. */
#define MESSAGE_BYTES ((size_t)8 << 20)

void team_open(team *team, const whittle_job *job)
{
    static const whittle_job alone;
    job = job ? job : &alone;
    *team = (struct team){.size = 1, .job = *job};
    team->scratch.fault = &team->fault;
    progress_open(&team->progress);
    if (job->communicator) {
        MPI_Comm given = *(const MPI_Comm *)job->communicator;
        MPI_Comm_size(given, &team->size);
        MPI_Comm_rank(given, &team->rank);
        if (team->size > 1)
            MPI_Comm_dup(given, &team->comm);
    }
    depot_open(&team->depot, &team->scratch);
    budget_open(team);
}

static void summarize(team *team, uint64_t restored, whittle_outcome *outcome)
{
    uint64_t peak = machine_peak_bytes();
    uint64_t sums[] = {peak, team->sent_bytes, team->depot.scratch.written_bytes, team->depot.scratch.size,
                       restored};
    team_sum(team, sums, 5);
    team_max(team, &peak, 1);
    *outcome = (whittle_outcome){.ranks = team->size,
                                 .peak_bytes = sums[0],
                                 .largest_rank_peak_bytes = peak,
                                 .exchanged_bytes = sums[1],
                                 .spilled_bytes = sums[2],
                                 .scratch_bytes = sums[3],
                                 .restored_clusters = sums[4]};
    memcpy(outcome->message, team->fault.message, sizeof outcome->message);
    progress_close(team, outcome);
}

whittle_status team_close(team *team, whittle_outcome *outcome)
{
    const whittle_status status = team_agree(team);
    whittle_outcome unwanted;
    summarize(team, checkpoint_close(team), outcome ? outcome : &unwanted);
    for (watch_span span = 0; span < WATCH_SPAN_COUNT; span++)
        watch_forget(team, span);
    depot_close(&team->depot);
    arena_destroy(&team->scratch);
    if (team->size > 1)
        MPI_Comm_free(&team->comm);
    return status;
}

static void reduce(team *team, void *values, size_t count, MPI_Datatype type, MPI_Op operation)
{
    if (team->size == 1)
        return;
    const moment start = progress_now();
    const size_t step = MESSAGE_BYTES / 8;
    for (size_t done = 0; done < count; done += step)
        MPI_Allreduce(MPI_IN_PLACE, (char *)values + 8 * done,
                      (int)(count - done < step ? count - done : step), type, operation, team->comm);
    progress_waited(&team->progress, start);
}

whittle_status team_agree(team *team)
{
    uint64_t from_last = team_failed(team) ? (uint64_t)(team->size - team->rank) : 0;
    team_max(team, &from_last, 1);
    if (from_last)
        team_broadcast(team, team->size - (int)from_last, &team->fault, sizeof team->fault);
    return team->fault.status;
}

void team_warn(team *team, const char *format, ...)
{
    if (team->rank != 0 || !team->job.warning)
        return;
    char message[WHITTLE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    team->job.warning(team->job.context, message);
}

void team_sum(team *team, uint64_t *values, size_t count)
{
    reduce(team, values, count, MPI_UINT64_T, MPI_SUM);
}

static void flip_top_bits(uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] ^= (uint64_t)1 << 63;
}

void team_max(team *team, uint64_t *values, size_t count)
{
    /* MPICH 4.0 compares unsigned types as signed. Flipping the top bit maps one order onto the other. */
    flip_top_bits(values, count);
    reduce(team, values, count, MPI_INT64_T, MPI_MAX);
    flip_top_bits(values, count);
}

void team_max_real(team *team, double *values, size_t count)
{
    reduce(team, values, count, MPI_DOUBLE, MPI_MAX);
}

void team_bounds(team *team, box *bounds)
{
    reduce(team, bounds->lower, 3, MPI_DOUBLE, MPI_MIN);
    reduce(team, bounds->upper, 3, MPI_DOUBLE, MPI_MAX);
    for (int axis = 0; axis < 3; axis++) { /* which zero wins would depend on the ranks */
        bounds->lower[axis] += 0.0;
        bounds->upper[axis] += 0.0;
    }
}

void team_sum_before(team *team, uint64_t *values, size_t count)
{
    if (team->size > 1) {
        const moment start = progress_now();
        MPI_Exscan(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, team->comm);
        progress_waited(&team->progress, start);
    }
    if (team->rank == 0)
        memset(values, 0, count * sizeof *values);
}

void team_broadcast(team *team, int root, void *bytes, size_t size)
{
    if (team->size == 1)
        return;
    const moment start = progress_now();
    for (size_t done = 0; done < size; done += MESSAGE_BYTES)
        MPI_Bcast((char *)bytes + done, (int)(size - done < MESSAGE_BYTES ? size - done : MESSAGE_BYTES),
                  MPI_BYTE, root, team->comm);
    progress_waited(&team->progress, start);
}

void *team_gather(team *team, const void *items, size_t count, size_t item_size, arena *arena, size_t *total)
{
    uint64_t sum = count;
    team_sum(team, &sum, 1);
    *total = sum;
    if (sum > INT_MAX)
        fail(&team->fault, WHITTLE_NO_MEMORY, "%zu items are too many to give to every rank", *total);
    void *all = team_failed(team) ? NULL : arena_take(arena, sum, item_size);
    int *counts = ARENA_NEW(arena, int, (size_t)team->size),
        *starts = ARENA_NEW(arena, int, (size_t)team->size);
    if (team_agree(team) != WHITTLE_OK || !all)
        return NULL;
    if (team->size == 1)
        return count ? memcpy(all, items, count * item_size) : all;

    const int own = (int)count;
    const moment start = progress_now();
    MPI_Allgather(&own, 1, MPI_INT, counts, 1, MPI_INT, team->comm);
    for (int rank = 0; rank < team->size; rank++)
        starts[rank] = rank ? starts[rank - 1] + counts[rank - 1] : 0;
    MPI_Datatype item;
    MPI_Type_contiguous((int)item_size, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    MPI_Allgatherv(items, own, item, all, counts, starts, item, team->comm);
    MPI_Type_free(&item);
    progress_waited(&team->progress, start);
    team->sent_bytes += count * item_size * (size_t)(team->size - 1);
    return all;
}

/* The first count % size ranks take one more than the rest. */
share team_share(const team *team, uint64_t count)
{
    const uint64_t rank = (uint64_t)team->rank, each = count / (uint64_t)team->size;
    const uint64_t extra = count % (uint64_t)team->size;
    const uint64_t begin = rank * each + (rank < extra ? rank : extra);
    return (share){begin, begin + each + (rank < extra)};
}

int team_sharer(const team *team, uint64_t count, uint64_t index)
{
    const uint64_t each = count / (uint64_t)team->size, extra = count % (uint64_t)team->size;
    return (int)(index < extra * (each + 1) ? index / (each + 1) : (index - extra) / each);
}
