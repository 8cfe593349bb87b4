/* Reads, checks and welds a mesh under mpirun, writes nothing, and prints the number of triangles. */
#include "app/ranks.h"
#include "io/io.h"
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank = 0;
    team team;
    piece_set mesh = {0};
    extras extras = {0};
    team_open(&team, &(whittle_job){.communicator = ranks_join(&rank)});
    const whittle_files files = {.inputs = (const char *const *)argv + 1, .input_count = (size_t)argc - 1};
    if (io_read(&team, &files, &mesh, &extras) == WHITTLE_OK)
        printf("%" PRIu64 "\n", mesh.triangles);
    else
        fprintf(stderr, "%s\n", team.fault.message);
    pieces_close(&mesh);
    extras_close(&extras);
    return team_close(&team, NULL) != WHITTLE_OK;
}
