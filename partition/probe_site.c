#include "partition/probe_site.h"
#include "partition/assign.h"
#include "partition/scatter.h"

enum { ASKER_BITS = 28 };

typedef struct outliner {
    cluster_outline *own;
    size_t count;
} outliner;

/* Probes read each cluster often, so they get its joined shape. A label tells them which cluster it is. */
static void outline_cluster(work_unit *unit, void *context)
{
    outliner *outliner = context;
    const mesh cluster = unit->mesh;
    outliner->own[outliner->count++] = outline_of(&cluster, unit->cluster, cluster.vertices->position);
    if (mesh_copy_as(&unit->mesh, &cluster, unit->map->layout, 0, unit->scratch))
        mesh_row(&unit->mesh, 0)->label = unit->cluster;
}

static partition ranks_as_askers(task *task)
{
    partition askers = {.node_shift = ASKER_BITS,
                        .rank_of_node = ARENA_NEW(&task->scratch, int, (size_t)task->comm.size)};
    while (task->comm.size > 1 << (ASKER_BITS - askers.node_shift))
        askers.node_shift--;
    for (int rank = 0; askers.rank_of_node && rank < task->comm.size; rank++)
        askers.rank_of_node[rank] = rank;
    return askers;
}

whittle_status probe_site_open(probe_site *site, distributed_mesh *mesh)
{
    task *task = mesh->task;
    *site = (probe_site){.askers = ranks_as_askers(task)};
    partition_cut(&site->plan, mesh, CLUSTER_TRIANGLES, 0);
    if (assign_clusters(&site->plan, mesh, NULL, true) != WHITTLE_OK)
        return task->error.status;
    partition_scatter(&site->plan, mesh, CHUNK_CONSUME, NULL, mesh);
    outliner outliner = {.own = ARENA_NEW(&task->scratch, cluster_outline, chunk_count(mesh))};
    layout labelled = *layout_bare(&mesh->layout);
    layout_add(&labelled, ATTRIBUTE_LABEL, "cluster", SCALAR_UINT32, 1);
    map_clusters(mesh,
                 &(cluster_map){outline_cluster, &outliner, CHUNK_KEEP, &site->shapes, .layout = &labelled});
    outlines_gather(&site->outlines, task, outliner.own, outliner.count, site->plan.cluster_count);
    return collective_status(&task->comm);
}
