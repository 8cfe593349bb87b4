/* Reads a mesh on some threads and, given a second path, writes it. Prints the triangles, the processor
 * seconds of reading and of writing, and the peak bytes while reading. */
#include "merge/write.h"
#include "pipeline/call.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static void read_and_write(task *task, const call *call, void *outcome)
{
    (void)outcome;
    distributed_mesh mesh;
    extras extras;
    struct rusage usage;
    const clock_t start = clock();
    io_read(task, call->files, &mesh, &extras);
    const clock_t middle = clock();
    getrusage(RUSAGE_SELF, &usage);
    if (call->files->output && !task_failed(task))
        io_write(task, call->files->output, &mesh, &extras);
    if (!task_failed(task) && task->comm.rank == 0)
        printf("%" PRIu64 " %.4f %.4f %ld\n", mesh.triangles, (double)(middle - start) / CLOCKS_PER_SEC,
               (double)(clock() - middle) / CLOCKS_PER_SEC, usage.ru_maxrss * 1024);
    distributed_close(&mesh);
    extras_close(&extras);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: read_write THREADS IN [OUT]\n", stderr);
        return 2;
    }
    const whittle_job job = {.threads = (int)strtol(argv[1], NULL, 10)};
    const whittle_files files = {
        .inputs = (const char *const *)argv + 2, .input_count = 1, .output = argv[3]};
    whittle_outcome outcome;
    if (run_call(read_and_write, (call){&job, &files, .report_size = sizeof outcome}, &outcome) == WHITTLE_OK)
        return 0;
    fprintf(stderr, "%s\n", outcome.message);
    return 1;
}
