#include "store/task.h"
#include "checkpoint/checkpoint.h"
#include "store/budget.h"
#include "store/machine.h"
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* MPI counts in int, and its buffers grow with the message. */
#define MESSAGE_BYTES ((size_t)8 << 20)

void task_open(task *task, const whittle_job *job)
{
    static const whittle_job alone;
    job = job ? job : &alone;
    *task = (struct task){.size = 1, .job = *job};
    task->scratch.error = &task->error;
    progress_open(&task->progress);
    if (job->communicator) {
        MPI_Comm given = *(const MPI_Comm *)job->communicator;
        MPI_Comm_size(given, &task->size);
        MPI_Comm_rank(given, &task->rank);
        if (task->size > 1)
            MPI_Comm_dup(given, &task->comm);
    }
    pool_open(&task->pool, &task->scratch);
    budget_open(task);
}

static void summarize(task *task, uint64_t restored, whittle_outcome *outcome)
{
    uint64_t peak = machine_peak_bytes();
    uint64_t sums[] = {peak, task->sent_bytes, task->pool.scratch.written_bytes, task->pool.scratch.size,
                       restored};
    comm_sum(task, sums, 5);
    comm_max(task, &peak, 1);
    *outcome = (whittle_outcome){.ranks = task->size,
                                 .peak_bytes = sums[0],
                                 .largest_rank_peak_bytes = peak,
                                 .exchanged_bytes = sums[1],
                                 .spilled_bytes = sums[2],
                                 .scratch_bytes = sums[3],
                                 .restored_clusters = sums[4]};
    memcpy(outcome->message, task->error.message, sizeof outcome->message);
    progress_close(task, outcome);
}

whittle_status task_close(task *task, whittle_outcome *outcome)
{
    const whittle_status status = collective_status(task);
    whittle_outcome unwanted;
    summarize(task, checkpoint_close(task), outcome ? outcome : &unwanted);
    for (watch_span span = 0; span < WATCH_SPAN_COUNT; span++)
        watch_forget(task, span);
    pool_close(&task->pool);
    arena_destroy(&task->scratch);
    if (task->size > 1)
        MPI_Comm_free(&task->comm);
    return status;
}

static void reduce(task *task, void *values, size_t count, MPI_Datatype type, MPI_Op operation)
{
    if (task->size == 1)
        return;
    const moment start = progress_now();
    const size_t step = MESSAGE_BYTES / 8;
    for (size_t done = 0; done < count; done += step)
        MPI_Allreduce(MPI_IN_PLACE, (char *)values + 8 * done,
                      (int)(count - done < step ? count - done : step), type, operation, task->comm);
    progress_waited(&task->progress, start);
}

whittle_status collective_status(task *task)
{
    uint64_t from_last = task_failed(task) ? (uint64_t)(task->size - task->rank) : 0;
    comm_max(task, &from_last, 1);
    if (from_last)
        comm_broadcast(task, task->size - (int)from_last, &task->error, sizeof task->error);
    return task->error.status;
}

void task_warn(task *task, const char *format, ...)
{
    if (task->rank != 0 || !task->job.warning)
        return;
    char message[WHITTLE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    task->job.warning(task->job.context, message);
}

void comm_sum(task *task, uint64_t *values, size_t count)
{
    reduce(task, values, count, MPI_UINT64_T, MPI_SUM);
}

static void flip_top_bits(uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] ^= (uint64_t)1 << 63;
}

void comm_max(task *task, uint64_t *values, size_t count)
{
    /* MPICH 4.0 compares unsigned types as signed. Flipping the top bit maps one order onto the other. */
    flip_top_bits(values, count);
    reduce(task, values, count, MPI_INT64_T, MPI_MAX);
    flip_top_bits(values, count);
}

void comm_max_real(task *task, double *values, size_t count)
{
    reduce(task, values, count, MPI_DOUBLE, MPI_MAX);
}

void comm_bounds(task *task, box *bounds)
{
    reduce(task, bounds->lower, 3, MPI_DOUBLE, MPI_MIN);
    reduce(task, bounds->upper, 3, MPI_DOUBLE, MPI_MAX);
    for (int axis = 0; axis < 3; axis++) { /* which zero wins would depend on the ranks */
        bounds->lower[axis] += 0.0;
        bounds->upper[axis] += 0.0;
    }
}

void comm_sum_before(task *task, uint64_t *values, size_t count)
{
    if (task->size > 1) {
        const moment start = progress_now();
        MPI_Exscan(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, task->comm);
        progress_waited(&task->progress, start);
    }
    if (task->rank == 0)
        memset(values, 0, count * sizeof *values);
}

void comm_broadcast(task *task, int root, void *bytes, size_t size)
{
    if (task->size == 1)
        return;
    const moment start = progress_now();
    for (size_t done = 0; done < size; done += MESSAGE_BYTES)
        MPI_Bcast((char *)bytes + done, (int)(size - done < MESSAGE_BYTES ? size - done : MESSAGE_BYTES),
                  MPI_BYTE, root, task->comm);
    progress_waited(&task->progress, start);
}

void *comm_gather(task *task, const void *items, size_t count, size_t item_size, arena *arena, size_t *total)
{
    uint64_t sum = count;
    comm_sum(task, &sum, 1);
    *total = sum;
    if (sum > INT_MAX)
        fail(&task->error, WHITTLE_NO_MEMORY, "%zu items are too many to give to every rank", *total);
    void *all = task_failed(task) ? NULL : arena_take(arena, sum, item_size);
    int *counts = ARENA_NEW(arena, int, (size_t)task->size),
        *starts = ARENA_NEW(arena, int, (size_t)task->size);
    if (collective_status(task) != WHITTLE_OK || !all)
        return NULL;
    if (task->size == 1)
        return count ? memcpy(all, items, count * item_size) : all;

    const int own = (int)count;
    const moment start = progress_now();
    MPI_Allgather(&own, 1, MPI_INT, counts, 1, MPI_INT, task->comm);
    for (int rank = 0; rank < task->size; rank++)
        starts[rank] = rank ? starts[rank - 1] + counts[rank - 1] : 0;
    MPI_Datatype item;
    MPI_Type_contiguous((int)item_size, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    MPI_Allgatherv(items, own, item, all, counts, starts, item, task->comm);
    MPI_Type_free(&item);
    progress_waited(&task->progress, start);
    task->sent_bytes += count * item_size * (size_t)(task->size - 1);
    return all;
}

/* The first count % size ranks take one more than the rest. */
share comm_share(const task *task, uint64_t count)
{
    const uint64_t rank = (uint64_t)task->rank, each = count / (uint64_t)task->size;
    const uint64_t extra = count % (uint64_t)task->size;
    const uint64_t begin = rank * each + (rank < extra ? rank : extra);
    return (share){begin, begin + each + (rank < extra)};
}

int comm_share_owner(const task *task, uint64_t count, uint64_t index)
{
    const uint64_t each = count / (uint64_t)task->size, extra = count % (uint64_t)task->size;
    return (int)(index < extra * (each + 1) ? index / (each + 1) : (index - extra) / each);
}
