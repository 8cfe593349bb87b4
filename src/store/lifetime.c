#include "store/lifetime.h"
#include "comm/signals.h"
#include "store/budget.h"
#include "store/machine.h"
#include "store/progress.h"
#include <jansson.h>
#include <string.h>

void task_open(task *task, const whittle_job *job, const comm *comm)
{
    *task =
        (struct task){comm ? *comm : (struct comm){.size = 1, .host_size = 1}, job ? *job : (whittle_job){0},
                      .progress = {wall_seconds(), .stage = -1}, .holds_terminate = terminate_hold()};
    task->scratch.error = task->comm.error = &task->error;
    pool_open(&task->pool, &task->scratch, task->comm.threads);
    budget_open(task);
}

static void summarize(task *task, whittle_outcome *outcome)
{
    uint64_t peak = comm_is_caller(&task->comm) ? machine_peak_bytes() : 0;
    uint64_t sums[] = {peak, task->comm.sent_bytes, task->pool.spill.written_bytes, task->pool.spill.size,
                       task->restored_units};
    comm_sum(&task->comm, sums, 5);
    comm_max(&task->comm, &peak, 1);
    *outcome = (whittle_outcome){.ranks = task->comm.size,
                                 .peak_bytes = sums[0],
                                 .largest_rank_peak_bytes = peak,
                                 .exchanged_bytes = sums[1],
                                 .spilled_bytes = sums[2],
                                 .scratch_bytes = sums[3],
                                 .restored_clusters = sums[4]};
    progress_close(task, outcome);
}

whittle_status task_close(task *task, whittle_outcome *outcome)
{
    const error_info error = comm_recover(&task->comm);
    whittle_outcome unwanted;
    outcome = outcome ? outcome : &unwanted;
    summarize(task, outcome);
    memcpy(outcome->message, error.message, sizeof outcome->message);
    json_decref(task->warned);
    pool_close(&task->pool);
    arena_destroy(&task->scratch);
    if (task->holds_terminate)
        terminate_release();
    return error.status;
}
