/* A simulation's ranks each hold a strip of one water surface, and save all of it, reduced, as they go.
 * Usage: mpirun mpi_in_situ SMALL LOD.h5 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <whittle/whittle.h>

enum { LENGTH = 300, WIDTH = 50, ROW = LENGTH + 1, VERTICES = ROW * (WIDTH + 1) };

static double positions[VERTICES][3];
static float speeds[VERTICES];
static uint32_t indices[LENGTH * WIDTH][6];

/* Neighbouring strips both hold the row where they meet, at equal positions, and are joined there. */
static whittle_mesh own_strip(int rank)
{
    for (uint32_t vertex = 0; vertex < VERTICES; vertex++) {
        const uint32_t column = vertex % ROW, row = vertex / ROW;
        const double x = column, y = rank * WIDTH + (int)row, phase = hypot(x, y) / 15;
        positions[vertex][0] = x;
        positions[vertex][1] = y;
        positions[vertex][2] = 4 * sin(phase);
        speeds[vertex] = (float)cos(phase);
        const uint32_t corners[] = {0, 1, ROW + 1, 0, ROW + 1, ROW};
        for (int corner = 0; corner < 6 && column < LENGTH && row < WIDTH; corner++)
            indices[row * LENGTH + column][corner] = vertex + corners[corner];
    }
    static const char *const names[] = {"speed"};
    return (whittle_mesh){.vertex_count = VERTICES,
                          .triangle_count = 2 * LENGTH * WIDTH,
                          .precise_positions = positions[0],
                          .indices = indices[0],
                          .fields = speeds,
                          .field_count = 1,
                          .field_names = names};
}

/* All ranks get the same status, so they all leave together. */
static bool failed(whittle_status status, const whittle_outcome *outcome, int rank)
{
    if (status != WHITTLE_OK && rank == 0)
        fprintf(stderr, "%s\n", outcome->message);
    return status != WHITTLE_OK;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    MPI_Init(&argc, &argv);
    const MPI_Comm ranks = MPI_COMM_WORLD;
    int rank;
    MPI_Comm_rank(ranks, &rank);
    const whittle_job job = {.communicator = &ranks};
    const whittle_mesh strip = own_strip(rank);

    whittle_simplify_options reduction = whittle_simplify_defaults();
    reduction.target_triangles = 4000;
    const whittle_hierarchy_options defaults = whittle_hierarchy_defaults();
    whittle_mesh small;
    whittle_simplify_report simplified;
    whittle_convert_report saved;
    whittle_hierarchy_report built;
    const bool stopped =
        failed(whittle_simplify_mesh(&job, &strip, &reduction, &small, &simplified), &simplified.outcome,
               rank) ||
        failed(whittle_save_mesh(&job, &small, argv[1], &saved), &saved.outcome, rank) ||
        failed(whittle_hierarchy_mesh(&job, &strip, argv[2], &defaults, &built), &built.outcome, rank);
    whittle_mesh_free(&small);
    MPI_Finalize();
    return stopped;
}
