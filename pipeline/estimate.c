#include "merge/final_pass.h"
#include "pipeline/call.h"
#include <whittle/estimate.h>

static void estimate_files(task *task, const call *call, void *outcome)
{
    (void)outcome;
    task->budget.lone_pass.most_triangles = FINAL_PASS_TRIANGLES;
    input_size size;
    if (io_size(task, call->files, &size) == WHITTLE_OK && comm_is_caller(&task->comm))
        *(whittle_estimate *)call->result = budget_estimate(task, size.mesh);
}

whittle_status whittle_estimate_files(const whittle_job *job, const whittle_files *files,
                                      whittle_estimate *estimate, whittle_outcome *outcome)
{
    *estimate = (whittle_estimate){0};
    return RUN_CALL(estimate_files, outcome, job, files, .result = estimate);
}
