/* Ranks as MPI processes. */
#pragma once
#include "comm/comm.h"
#include <whittle/job.h>

/* What starting MPI adds to a process's resident size. */
extern const uint64_t MPI_START_BYTES;

/* Collective. Calls `run` with a duplicate of the job's communicator. False, with the cause in `error`, if
 * MPI cannot be used. */
bool run_on_mpi(const whittle_job *job, rank_main *run, void *context, error_info *error);
