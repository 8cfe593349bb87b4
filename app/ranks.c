#include "app/ranks.h"
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static MPI_Comm world;
static bool joined;

/* Open MPI's mpirun and srun --mpi=pmix set the first; MPICH's and Intel's launchers, the second. */
static bool launched(void)
{
    return !getenv(ALONE_VARIABLE) &&
           (getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("OMPI_COMM_WORLD_RANK"));
}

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
    if (!joined)
        return;
    joined = false;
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
    joined = true;
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, rank);
    if (*rank != 0 && !freopen("/dev/null", "w", stdout))
        MPI_Abort(world, EXIT_FAILURE);
    return &world;
}

bool holds_on_all_ranks(bool holds)
{
    int all = holds;
    if (joined)
        MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, world);
    return all;
}
