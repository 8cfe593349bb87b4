/* The commonest units: a cluster, and a chunk. */
#include "checkpoint/files.h"
#include "mesh/packed.h"
#include <string.h>

bool checkpoint_recall_cluster(task *task, uint64_t unit, mesh *cluster, void *counts, size_t size)
{
    if (!task->checkpoint)
        return false;
    const record_list parts = checkpoint_recall(task, unit, cluster, &task->scratch);
    if (parts.count && size)
        memcpy(counts, parts.items[1].bytes, size);
    return parts.count && mesh_unpack(cluster, cluster->layout, parts.items[0].bytes, &task->scratch);
}

void checkpoint_keep_cluster(task *task, const mesh *cluster, const void *counts, size_t size)
{
    if (!task->checkpoint || task_failed(task))
        return;
    checkpoint_put_mesh(task, 0, cluster);
    if (size)
        checkpoint_put_copy(task, 1, counts, size);
    checkpoint_commit(task);
}

saved_step checkpoint_save_chunks(distributed_mesh *set)
{
    task *task = set->task;
    checkpoint_begin_step(task);
    for (size_t i = 0; task->checkpoint && i < chunk_count(set) && !task_failed(task); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        mesh chunk;
        if (chunk_read(set, i, STORE_KEEP, &task->scratch, &chunk) &&
            !checkpoint_recall_cluster(task, chunk_order(set, i), &chunk, NULL, 0))
            checkpoint_keep_cluster(task, &chunk, NULL, 0);
        arena_restore(&task->scratch, mark);
    }
    return checkpoint_end_step(task);
}

static void add_chunk(void *context, uint64_t order, record_list parts)
{
    distributed_mesh *set = context;
    mesh chunk;
    if (mesh_unpack(&chunk, &set->layout, parts.items[0].bytes, &set->task->scratch))
        chunk_add(set, order, &chunk);
}

whittle_status checkpoint_load_chunks(distributed_mesh *set, task *task, const layout *layout,
                                      saved_step step)
{
    distributed_open(set, task, layout);
    checkpoint_replay(task, step, add_chunk, set);
    return distributed_seal(set);
}
