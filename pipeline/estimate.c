#include "load/load.h"
#include "merge/final_pass.h"
#include <whittle/estimate.h>

whittle_status whittle_estimate_files(const whittle_job *job, const whittle_files *files,
                                      whittle_estimate *estimate, whittle_outcome *outcome)
{
    task task;
    task_open(&task, job);
    task.lone_pass.most_triangles = FINAL_PASS_TRIANGLES;
    input_size size;
    *estimate = io_size(&task, files, &size) == WHITTLE_OK ? budget_estimate(&task, size.mesh)
                                                           : (whittle_estimate){0};
    return task_close(&task, outcome);
}
