/* Simplifies a file and builds its hierarchy on the caller's communicator, cancelling at a deadline.
 * Usage: mpirun mpi_files IN SMALL LOD.h5 SECONDS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <whittle/whittle.h>

/* If any rank returns false, all stop with WHITTLE_CANCELLED. */
static bool before_deadline(void *deadline, const char *stage, double fraction)
{
    (void)stage;
    (void)fraction;
    return MPI_Wtime() < *(double *)deadline;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    MPI_Init(&argc, &argv);
    const MPI_Comm ranks = MPI_COMM_WORLD;
    double deadline = MPI_Wtime() + strtod(argv[4], NULL);
    whittle_job job = whittle_job_defaults();
    job.communicator = &ranks;
    job.progress = before_deadline;
    job.context = &deadline;
    const char *const inputs[] = {argv[1]};
    whittle_files files = {.inputs = inputs, .input_count = 1, .output = argv[2]};

    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_ratio = 0.1;
    whittle_simplify_report simplified;
    whittle_status status = whittle_simplify_files(&job, &files, &options, &simplified);
    const char *message = simplified.outcome.message;

    whittle_hierarchy_report built;
    if (status == WHITTLE_OK) {
        const whittle_hierarchy_options defaults = whittle_hierarchy_defaults();
        files.output = argv[3];
        status = whittle_hierarchy_files(&job, &files, &defaults, &built);
        message = built.outcome.message;
    }

    int rank;
    MPI_Comm_rank(ranks, &rank);
    if (rank == 0 && status != WHITTLE_OK)
        fprintf(stderr, "%s\n", message);
    MPI_Finalize();
    return status != WHITTLE_OK;
}
