#include "app/unjoined.h"
#include "app/ranks.h"
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void refuse_unjoined_processes(const void *communicator)
{
    /* The first that is set counts: mpirun may itself use srun to reach the nodes. */
    static const char *const launchers[][2] = {
        {"OMPI_COMM_WORLD_SIZE", "use " WHITTLE_MPIEXEC ", of the MPI that whittle was built with"},
        {"PMI_SIZE", "use " WHITTLE_MPIEXEC ", of the MPI that whittle was built with"},
        {"SLURM_STEP_NUM_TASKS", "give srun --mpi=pmix (for MPICH, --mpi=pmi2), or use " WHITTLE_MPIEXEC}};
    int size = 1;
    if (communicator)
        MPI_Comm_size(*(const MPI_Comm *)communicator, &size);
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
