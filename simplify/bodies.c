#include "simplify/bodies.h"
#include "partition/scatter.h"

static const uint32_t *assign_faces(const work_unit *unit, const partition *plan, distributed_mesh *clusters)
{
    (void)clusters;
    const mesh *chunk = &unit->mesh;
    uint32_t *found = ARENA_NEW(unit->scratch, uint32_t, chunk->face_count);
    for (size_t face = 0; found && face < chunk->face_count; face++)
        found[face] = mesh_of_vertex(plan->context, chunk, chunk->corners[3 * face])->cluster;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        chunk->vertices[v].tag &= ~VERTEX_LOCKED;
    return found;
}

whittle_status scatter_bodies(distributed_mesh *mesh, const kept_scene *scene, const distributed_mesh *beside)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    const partition plan = {.cluster_count = scene->cluster_count,
                            .rank_of_node = ARENA_NEW(&task->scratch, int, scene->cluster_count),
                            .context = (void *)scene};
    uint64_t *holders = ARENA_ZEROED(&task->scratch, uint64_t, scene->cluster_count);
    for (size_t i = 0; beside && !task_failed(task) && i < chunk_count(beside); i++) {
        const uint64_t cluster = chunk_order(beside, i) / cluster_order(1);
        if (cluster < scene->cluster_count)
            holders[cluster] = (uint64_t)task->comm.rank;
    }
    if (beside)
        comm_max(&task->comm, holders, scene->cluster_count);
    /* They rise in size, and so in work, so each rank gets some of every size. */
    for (uint32_t i = 0; i < scene->cluster_count && !task_failed(task); i++)
        plan.rank_of_node[i] = (int)(beside ? holders[i] : i % (uint32_t)task->comm.size);
    if (collective_status(&task->comm) == WHITTLE_OK)
        partition_scatter(&plan, mesh, CHUNK_CONSUME, assign_faces, mesh);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
