/* usage: clusters MESH TRIANGLES RANKS
 *
 * Splits the mesh into clusters on threads, and prints their number, the locked vertices in them, the largest
 * one's faces, and the scratch bytes that planning took: on the mean rank and on the largest. */
#include "comm/threads.h"
#include "load/load.h"
#include "partition/scatter.h"
#include "store/lifetime.h"
#include <stdio.h>
#include <stdlib.h>

static void count_locked(work_unit *unit, void *context)
{
    (void)context;
    for (local_index v = 0; v < unit->mesh.vertex_count; v++)
        unit->totals.sums[0] += (unit->mesh.vertices[v].tag & VERTEX_LOCKED) != 0;
    unit->totals.largest = unit->mesh.face_count;
}

static void run_rank(comm *comm, void *context)
{
    const char **words = context;
    task task;
    task_open(&task, NULL, comm);
    distributed_mesh mesh = {.task = &task};
    extras extras = {0};
    io_read(&task, &(whittle_files){.inputs = &words[1], .input_count = 1}, &mesh, &extras);
    arena_trim(&task.scratch);
    const size_t before = task.scratch.reached;
    partition plan;
    partition_plan(&plan, &mesh, (uint32_t)strtoul(words[2], NULL, 10), 0);
    uint64_t sum = task.scratch.reached - before, most = sum;
    comm_sum(&task.comm, &sum, 1);
    comm_max(&task.comm, &most, 1);
    partition_scatter(&plan, &mesh, CHUNK_CONSUME, NULL, &mesh);
    cluster_map map = {count_locked, .access = CHUNK_CONSUME};
    if (map_clusters(&mesh, &map) == WHITTLE_OK && comm->rank == 0)
        printf("%u %zu %.0f %zu %zu\n", plan.cluster_count, (size_t)map.totals.sums[0], map.totals.largest,
               (size_t)sum / (size_t)comm->size, (size_t)most);
    distributed_close(&mesh);
    extras_close(&extras);
    task_close(&task, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    run_on_threads((int)strtol(argv[3], NULL, 10), run_rank, argv);
    return 0;
}
