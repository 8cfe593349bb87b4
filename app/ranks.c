#include "app/ranks.h"
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static MPI_Comm world;
static bool joined;

/* Open MPI's mpirun and srun --mpi=pmix set the first; MPICH's and Intel's launchers, the second. */
static bool launched(void)
{
    return getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("OMPI_COMM_WORLD_RANK");
}

static void leave(void)
{
    fflush(NULL); /* the launcher may kill this rank as soon as another has exited */
    MPI_Finalize();
}

const void *ranks_join(int *rank)
{
    *rank = 0;
    if (!launched())
        return NULL;
    MPI_Init(NULL, NULL);
    atexit(leave);
    joined = true;
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, rank);
    if (*rank != 0 && !freopen("/dev/null", "w", stdout))
        MPI_Abort(world, EXIT_FAILURE);
    return &world;
}

bool ranks_agree(bool holds)
{
    int all = holds;
    if (joined)
        MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, world);
    return all;
}
