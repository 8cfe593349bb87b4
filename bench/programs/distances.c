/* usage: distances MESH TRIANGLES RATIO
 *
 * Splits the mesh into clusters, simplifies some of them, and prints nanoseconds of processor time: to index
 * a face, to find a vertex's nearest face, and to bound the distance, per face of the original. */
#include "load/load.h"
#include "measure/bound.h"
#include "measure/nearest.h"
#include "partition/scatter.h"
#include "qem/qem.h"
#include "store/driver.h"
#include "store/lifetime.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MEASURED_TRIANGLES = 500000 };

typedef struct totals {
    double ratio;
    size_t stride; /* between the clusters that are measured */
    double faces, vertices, build, find, bound;
} totals;

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void measure(work_unit *unit, void *context)
{
    totals *totals = context;
    if (unit->index % totals->stride)
        return;
    const mesh *before = &unit->mesh;
    arena *scratch = unit->scratch;
    mesh after;
    qem_options options = qem_defaults();
    options.target_faces = (uint32_t)(totals->ratio * before->face_count);
    nearest_hit *hits = ARENA_NEW(scratch, nearest_hit, before->vertex_count);
    if (!mesh_copy(&after, before, scratch) || !qem_simplify(&after, &options, scratch))
        return;
    const double began = nanoseconds();
    distance_bound bound;
    bound_distance(before, &after, &(bound_options){0}, scratch, &bound);
    const double bounded = nanoseconds();
    nearest_index index;
    if (!nearest_build(&index, &after, scratch))
        return;
    const double built = nanoseconds();
    nearest_find(&index, before->vertices->position, sizeof(vertex), before->vertex_count, hits);
    totals->find += nanoseconds() - built;
    totals->build += (built - bounded) * before->face_count / after.face_count;
    totals->bound += bounded - began;
    totals->faces += before->face_count;
    totals->vertices += before->vertex_count;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    task task;
    task_open(&task, NULL, NULL);
    distributed_mesh chunks = {0};
    extras extras = {0};
    partition plan;
    if (io_read(&task, &(whittle_files){.inputs = (const char **)&argv[1], .input_count = 1}, &chunks,
                &extras) == WHITTLE_OK &&
        partition_plan(&plan, &chunks, (uint32_t)strtoul(argv[2], NULL, 10), 0) == WHITTLE_OK)
        partition_scatter(&plan, &chunks, CHUNK_CONSUME, NULL, &chunks);
    totals totals = {.ratio = strtod(argv[3], NULL), .stride = 1 + chunks.triangles / MEASURED_TRIANGLES};
    if (!task_failed(&task))
        map_clusters(&chunks, &(cluster_map){measure, &totals, .access = CHUNK_CONSUME});
    printf("%.1f %.1f %.1f\n", totals.build / totals.faces, totals.find / totals.vertices,
           totals.bound / totals.faces);
    distributed_close(&chunks);
    extras_close(&extras);
    return task_close(&task, NULL) != WHITTLE_OK;
}
