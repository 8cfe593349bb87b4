/* The ranks that run one operation: a communicator, or one process that never touches MPI.
 *
 * Local work records its failure in `error` and carries on to the next agreement, so that no rank leaves
 * alone. The collectives here run whatever the error says, unless they return a status. */
#pragma once
#include "io/watch.h"
#include "mesh/arena.h"
#include "mesh/box.h"
#include "store/block_pool.h"
#include "store/progress.h"
#include <mpi.h>
#include <whittle/job.h>

/* A last step that rank 0 takes alone, if the mesh gets as small as `most_triangles`. All zeroes for none. */
typedef struct lone_pass {
    double most_triangles;
    double target, ratio; /* where it ends: the larger counts, and 0 is unknown */
} lone_pass;

typedef struct task {
    int rank, size;
    MPI_Comm comm; /* our own duplicate; unset when size is 1 */
    whittle_job job;
    error_info error;
    arena scratch;
    block_pool pool;
    progress progress;
    struct checkpoint *checkpoint; /* NULL unless the operation has opened one */
    int host_ranks;                /* on this rank's host */
    uint64_t start_bytes;          /* resident before any work, on the largest rank */
    uint64_t share_bytes;          /* of the memory budget, on the rank that has least */
    uint64_t even_limit;           /* the pool's limit, before any is given up for the lone pass */
    bool budget_is_given;          /* by the job, and not lowered to what the host allows */
    bool was_refused;              /* by budget_admit, on this rank */
    lone_pass lone_pass;           /* set before reading, so that the budget allows for it */
    uint64_t sent_bytes;
    struct json_t *watched[WATCH_SPAN_COUNT]; /* objects of versions, by path; or NULL */
} task;

typedef enum message_tag { TAG_RECORDS } message_tag;

/* Collective. A task points into itself, so it must not be moved. */
void task_open(task *task, const whittle_job *job);
/* Collective. Agrees a last time, fills `outcome` (may be NULL), and frees the task. */
whittle_status task_close(task *task, whittle_outcome *outcome);

static inline bool task_failed(const task *task)
{
    return task->error.status != WHITTLE_OK;
}

/* Collective. Gives every rank the lowest failing rank's status and message. */
whittle_status collective_status(task *task);

/* Only rank 0's warnings reach the user. */
void task_warn(task *task, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Collective, in place. There is no sum of floats: it would depend on the number of ranks. */
void comm_sum(task *task, uint64_t *values, size_t count);
void comm_max(task *task, uint64_t *values, size_t count);
void comm_max_real(task *task, double *values, size_t count);
void comm_bounds(task *task, box *bounds);
/* Replaces each value by its sum over the lower ranks. */
void comm_sum_before(task *task, uint64_t *values, size_t count);
void comm_broadcast(task *task, int root, void *bytes, size_t size);

/* Collective. Gives every rank all ranks' items, in rank order. NULL after a failure. */
void *comm_gather(task *task, const void *items, size_t count, size_t item_size, arena *arena, size_t *total);

/* This rank's run of `count` things that are assigned in order, and the rank whose run holds `index`. */
typedef struct share {
    uint64_t begin, end;
} share;

share comm_share(const task *task, uint64_t count);
int comm_share_owner(const task *task, uint64_t count, uint64_t index);
