#include "io/io.h"
#include "merge/finish.h"
#include <whittle/estimate.h>

whittle_status whittle_estimate_files(const whittle_job *job, const whittle_files *files,
                                      whittle_estimate *estimate, whittle_outcome *outcome)
{
    team team;
    team_open(&team, job);
    team.lone_pass.most_triangles = FINAL_PASS_TRIANGLES;
    input_size size;
    *estimate = io_size(&team, files, &size) == WHITTLE_OK ? budget_estimate(&team, size.mesh)
                                                           : (whittle_estimate){0};
    return team_close(&team, outcome);
}
