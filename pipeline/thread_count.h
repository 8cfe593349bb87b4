/* How many threads a job gets by default. */
#pragma once
#include <whittle/files.h>
#include <whittle/job.h>

/* How many cores this process may keep busy: its affinity mask, within a cgroup's quota and a scheduler's
 * grant. */
int cores_allowed(void);

/* The threads that repay their start on the inputs and `more_bytes` of mesh. */
int threads_worthwhile(const whittle_job *job, const whittle_files *files, uint64_t more_bytes);
