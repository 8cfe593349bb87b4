#include "pipeline/thread_count.h"
#include "io/input.h"
#include "store/machine.h"
#include <math.h>
#include <sched.h>
#include <stdlib.h>

enum { MOST_CORES = 8192 };
/* About three clusters of a binary file. */
static const double BYTES_PER_THREAD = 1 << 20;
/* A second thread pays sooner than the rest, since it can halve the time. Chosen. */
static const double BYTES_FOR_TWO = 512 << 10;
/* A thread needs about this much before it holds any of the mesh. */
static const double MEMORY_PER_THREAD = 28 << 20;

/* A scheduler without cgroups lets a job see the whole node. */
static double cores_granted(void)
{
    static const char *const schedulers[][2] = {
        {"SLURM_JOB_ID", "SLURM_CPUS_PER_TASK"}, {"PBS_JOBID", "NCPUS"},
        {"LSB_JOBID", "LSB_DJOB_NUMPROC"},       {"SGE_TASK_ID", "NSLOTS"},
        {"FLUX_JOB_ID", "OMP_NUM_THREADS"},      {"_CONDOR_JOB_AD", "OMP_NUM_THREADS"}};
    for (size_t i = 0; i < sizeof schedulers / sizeof *schedulers; i++) {
        const char *cores = getenv(schedulers[i][1]);
        if (getenv(schedulers[i][0]))
            return cores ? strtod(cores, NULL) : 1;
    }
    return INFINITY;
}

int cores_allowed(void)
{
    cpu_set_t mask[MOST_CORES / CPU_SETSIZE];
    const int cores = sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
    return (int)fmax(1, fmin(fmin(cores, cores_granted()), round(machine_core_quota())));
}

int threads_worthwhile(const whittle_job *job, const whittle_files *files, uint64_t more_bytes)
{
    double bytes = (double)more_bytes;
    const int cores = cores_allowed();
    for (size_t i = 0; i < files->input_count && bytes < cores * BYTES_PER_THREAD; i++)
        bytes += (double)input_cost(files->inputs[i]);
    if (bytes < BYTES_FOR_TWO)
        return 1;
    /* Threads get at most half the memory for themselves. */
    const double memory = (double)(job->memory ? job->memory : machine_free_memory());
    return (int)fmax(1, fmin(fmin(fmax(2, bytes / BYTES_PER_THREAD), memory / 2 / MEMORY_PER_THREAD), cores));
}
