#include "app/ranks.h"
#include <mpi.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* MPI's connection to its launcher is among the first descriptors that a process opens. */
enum { EARLY_DESCRIPTORS = 64 };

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

void ranks_skip_network_probes(void)
{
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("HWLOC_COMPONENTS", "-pci,-linux:pci,-linux:io", 0);
    setenv("HWLOC_PLUGINS_PATH", "", 0); /* the plugins find GPUs and displays */
}

/* PMIx leaves Nagle's algorithm on, which makes MPI_Finalize wait out a delayed acknowledgement: 40 ms or
 * more. The call does nothing to a descriptor that is not a TCP socket. */
static void send_without_delay(void)
{
    for (int descriptor = 3; descriptor < EARLY_DESCRIPTORS; descriptor++)
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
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
        ranks_skip_network_probes();
    MPI_Init(NULL, NULL);
    send_without_delay();
    atexit(ranks_leave);
    joined = true;
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, rank);
    if (*rank != 0 && !freopen("/dev/null", "w", stdout))
        MPI_Abort(world, EXIT_FAILURE);
    return &world;
}

void ranks_refuse_copies(void)
{
    /* The first that is set counts: mpirun may itself use srun to reach the nodes. */
    static const char *const launchers[][2] = {
        {"OMPI_COMM_WORLD_SIZE", "use " WHITTLE_MPIEXEC ", of the MPI that whittle was built with"},
        {"PMI_SIZE", "use " WHITTLE_MPIEXEC ", of the MPI that whittle was built with"},
        {"SLURM_STEP_NUM_TASKS", "give srun --mpi=pmix (for MPICH, --mpi=pmi2), or use " WHITTLE_MPIEXEC}};
    int size = 1;
    if (joined)
        MPI_Comm_size(world, &size);
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers && size == 1 && !getenv(ALONE_VARIABLE);
         i++) {
        const char *started = getenv(launchers[i][0]);
        if (!started)
            continue;
        if (strtol(started, NULL, 10) <= 1)
            return;
        fprintf(stderr,
                "whittle: %s processes were started, but MPI does not join them, so each would do the whole "
                "job; %s. If each has a job of its own, set " ALONE_VARIABLE "=1\n",
                started, launchers[i][1]);
        exit(EXIT_FAILURE);
    }
}

bool ranks_agree(bool holds)
{
    int all = holds;
    if (joined)
        MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, world);
    return all;
}
