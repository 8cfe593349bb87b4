/* Reads a mesh and, given a second path, writes it. Prints the triangles and, for rank 0, the processor
 * seconds of reading and of writing, and the peak bytes while reading. */
#include "app/ranks.h"
#include "load/load.h"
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
    task task;
    int rank = 0;
    task_open(&task, &(whittle_job){.communicator = ranks_join(&rank)});
    const whittle_files files = {.inputs = (const char *const *)argv + 1, .input_count = 1};
    distributed_mesh mesh;
    extras extras;
    struct rusage usage;
    const clock_t start = clock();
    io_read(&task, &files, &mesh, &extras);
    const clock_t middle = clock();
    getrusage(RUSAGE_SELF, &usage);
    if (argc > 2 && !task_failed(&task))
        io_write(&task, argv[2], &mesh, &extras);
    if (task_failed(&task))
        fprintf(stderr, "%s\n", task.error.message);
    else
        printf("%" PRIu64 " %.4f %.4f %ld\n", mesh.triangles, (double)(middle - start) / CLOCKS_PER_SEC,
               (double)(clock() - middle) / CLOCKS_PER_SEC, usage.ru_maxrss * 1024);
    distributed_close(&mesh);
    extras_close(&extras);
    return task_close(&task, NULL) != WHITTLE_OK;
}
