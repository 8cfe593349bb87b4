#include "io/chunk_starts.h"
#include "store/driver.h"
#include "store/prefix_sum.h"

static void count_faces(work_unit *unit, void *starts)
{
    ((keyed *)starts)[unit->index] = (keyed){unit->order, unit->mesh.face_count};
}

static void count_vertices(work_unit *unit, void *starts)
{
    ((keyed *)starts)[unit->index] = (keyed){unit->order, unit->mesh.vertex_count};
}

const keyed *chunk_starts(distributed_mesh *set, counted what)
{
    keyed *starts = ARENA_NEW(&set->task->scratch, keyed, chunk_count(set));
    for (size_t i = 0; starts && i < chunk_count(set); i++)
        starts[i] = (keyed){chunk_order(set, i), what == COUNT_CHUNKS};
    if (what != COUNT_CHUNKS)
        map_clusters(set, &(cluster_map){what == COUNT_FACES ? count_faces : count_vertices, starts,
                                         .access = CHUNK_KEEP});
    prefix_sum(set->task, starts, chunk_count(set));
    return starts;
}
