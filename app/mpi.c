#include "app/mpi.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* If set, the process has a job of its own, whatever started it. */
#define ALONE_VARIABLE "WHITTLE_ALONE"

static int world_size; /* 0 unless MPI is running */

/* Open MPI's mpirun and srun --mpi=pmix set the first; MPICH's and Intel's launchers, the second. */
static bool launched(void)
{
    return !getenv(ALONE_VARIABLE) &&
           (getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("OMPI_COMM_WORLD_RANK"));
}

#ifdef WHITTLE_HAS_MPI
#include <mpi.h>

#define REMEDY "give srun --mpi=pmix (for MPICH, --mpi=pmi2), or use the mpiexec that whittle was built with"

static MPI_Comm world;

static bool all_on_this_machine(void)
{
    const char *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE"), *all = getenv("OMPI_COMM_WORLD_SIZE");
    return here && all && strcmp(here, all) == 0;
}

/* For ranks on one machine: keeps Open MPI from searching for network cards, which can take longer than a
 * job of a million triangles. What the user has set in the environment stays. */
static void skip_network_probes(void)
{
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("HWLOC_COMPONENTS", "-pci,-linux:pci,-linux:io", 0);
    setenv("HWLOC_PLUGINS_PATH", "", 0); /* the plugins find GPUs and displays */
}

void ranks_leave(void)
{
    if (!world_size)
        return;
    world_size = 0;
    fflush(NULL); /* the launcher may kill this rank as soon as another has exited */
    MPI_Finalize();
}

const void *ranks_join(int *rank)
{
    *rank = 0;
    if (!launched())
        return NULL;
    if (all_on_this_machine())
        skip_network_probes();
    MPI_Init(NULL, NULL);
    atexit(ranks_leave);
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, rank);
    MPI_Comm_size(world, &world_size);
    if (*rank != 0 && !freopen("/dev/null", "w", stdout))
        MPI_Abort(world, EXIT_FAILURE);
    return &world;
}

bool holds_on_all_ranks(bool holds)
{
    int all = holds;
    if (world_size)
        MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, world);
    return all;
}

#else

#define REMEDY "this build has no MPI (WHITTLE_MPI=OFF), so start it without a launcher, and it uses threads"

void ranks_leave(void)
{
}

const void *ranks_join(int *rank)
{
    *rank = 0;
    return NULL;
}

bool holds_on_all_ranks(bool holds)
{
    return holds;
}

#endif

void refuse_unjoined_processes(void)
{
    /* The first that is set counts: mpirun may itself use srun to reach the nodes. */
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    const char *started = NULL;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes && !started; i++)
        started = getenv(sizes[i]);
    /* A launcher that gives no size may have started any number. */
    const bool several = started ? strtol(started, NULL, 10) > 1 : launched() && !world_size;
    if (!several || world_size > 1 || getenv(ALONE_VARIABLE))
        return;
    fprintf(stderr,
            "whittle: %s processes were started, but MPI does not join them, so each would do the whole "
            "job; " REMEDY ". If each has a job of its own, set " ALONE_VARIABLE "=1\n",
            started ? started : "several");
    exit(EXIT_FAILURE);
}
