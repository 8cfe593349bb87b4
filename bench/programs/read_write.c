/* Reads a mesh and, given a second path, writes it. Prints the triangles and, for rank 0, the processor
 * seconds of reading and of writing, and the peak bytes while reading. */
#include "app/ranks.h"
#include "io/io.h"
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: read_write IN [OUT]\n", stderr);
        return 2;
    }
    team team;
    int rank = 0;
    team_open(&team, &(whittle_job){.communicator = ranks_join(&rank)});
    const whittle_files files = {.inputs = (const char *const *)argv + 1, .input_count = 1};
    piece_set mesh;
    extras extras;
    struct rusage usage;
    const clock_t start = clock();
    io_read(&team, &files, &mesh, &extras);
    const clock_t middle = clock();
    getrusage(RUSAGE_SELF, &usage);
    if (argc > 2 && !team_failed(&team))
        io_write(&team, argv[2], &mesh, &extras);
    if (team_failed(&team))
        fprintf(stderr, "%s\n", team.fault.message);
    else
        printf("%" PRIu64 " %.4f %.4f %ld\n", mesh.triangles, (double)(middle - start) / CLOCKS_PER_SEC,
               (double)(clock() - middle) / CLOCKS_PER_SEC, usage.ru_maxrss * 1024);
    pieces_close(&mesh);
    extras_close(&extras);
    return team_close(&team, NULL) != WHITTLE_OK;
}
