#include "simplify/round.h"
#include "checkpoint/checkpoint.h"

/* The same ratio in every cluster would waste triangles on flat ground, so an easy cluster may go this many
 * times further than the round. Further still, it would be all slivers up to its dense, locked border. */
enum { DEPTH = 3 };

static bool read_bin(const cluster_set *clusters, uint64_t bin, mesh *cluster)
{
    return cluster_read(clusters->bins, bin, clusters->layout, STORE_KEEP, &clusters->task->scratch, cluster);
}

qem_tally simplify_or_recall(task *task, uint64_t bin, mesh *cluster, qem_options kernel)
{
    qem_tally own = {0}, *sum = kernel.tally;
    kernel.tally = &own;
    if (!checkpoint_recall_cluster(task, bin, cluster, &own, sizeof own)) {
        qem_simplify(cluster, &kernel, &task->scratch);
        checkpoint_keep_cluster(task, cluster, &own, sizeof own);
    }
    qem_tally_add(sum, own);
    return own;
}

static qem_options kernel_for(const cluster_set *clusters, qem_options kernel, round_goal goal,
                              const mesh *cluster)
{
    const double kept = (double)goal.triangles / (double)clusters->triangles;
    kernel.target_faces = (uint32_t)(kept / DEPTH * cluster->face_count);
    kernel.expected_faces = (uint32_t)(kept * cluster->face_count);
    return kernel;
}

/* Simplifies evenly spaced clusters with no limit, and finds the cost below which they lose the round's
 * share. The counts are integers, so their sum does not depend on the ranks. */
static cost_level estimate_limit(const cluster_set *clusters, qem_options kernel, round_goal goal,
                                 uint64_t *stuck_faces)
{
    task *task = clusters->task;
    const arena_mark outer = arena_save(&task->scratch);
    uint64_t *removed = ARENA_ZEROED(&task->scratch, uint64_t, COST_LEVELS + 2);
    if (collective_status(task) != WHITTLE_OK || !removed)
        return 0;
    uint64_t *sampled_faces = removed + COST_LEVELS, *sampled_stuck = sampled_faces + 1;
    qem_tally tally = {0};
    kernel.tally = &tally;
    kernel.removed = removed;
    kernel.limit = NO_COST_LIMIT;
    for (size_t i = 0; i < store_bin_count(clusters->bins) && !task_failed(task); i++) {
        const uint64_t bin = store_bin(clusters->bins, i);
        const arena_mark mark = arena_save(&task->scratch);
        mesh cluster;
        if (cluster_is_sampled(clusters, bin) && read_bin(clusters, bin, &cluster)) {
            *sampled_faces += cluster.face_count;
            const qem_options trial = kernel_for(clusters, kernel, goal, &cluster);
            qem_simplify(&cluster, &trial, &task->scratch);
        }
        arena_restore(&task->scratch, mark);
    }
    *sampled_stuck = tally.stuck_faces;
    comm_sum(task, removed, COST_LEVELS + 2);

    const double aim = (double)goal.triangles / (double)clusters->triangles * (double)*sampled_faces;
    const double wanted =
        (double)*sampled_faces - fmax(aim, (double)qem_attainable((uint64_t)aim, *sampled_stuck));
    *stuck_faces =
        (uint64_t)((double)*sampled_stuck / fmax(1, (double)*sampled_faces) * (double)clusters->triangles);
    cost_level limit = 0;
    for (uint64_t level = 0, sum = 0; level < COST_LEVELS - 1 && (double)sum < wanted; level++) {
        sum += removed[level];
        limit = removed[level] ? (cost_level)level + 1 : limit;
    }
    arena_restore(&task->scratch, outer);
    return limit;
}

static whittle_status sweep(const cluster_set *clusters, qem_options kernel, round_goal goal,
                            distributed_mesh *result)
{
    task *task = clusters->task;
    const size_t count = store_bin_count(clusters->bins);
    checkpoint_begin_step(task);
    for (size_t i = 0; i < count && progress_step(task, i, count); i++) {
        const uint64_t bin = store_bin(clusters->bins, i);
        const arena_mark mark = arena_save(&task->scratch);
        mesh cluster;
        if (read_bin(clusters, bin, &cluster))
            simplify_or_recall(task, bin, &cluster, kernel_for(clusters, kernel, goal, &cluster));
        if (!task_failed(task))
            chunk_add(result, cluster_order(bin), &cluster);
        arena_restore(&task->scratch, mark);
    }
    checkpoint_end_step(task);
    return distributed_seal(result);
}

whittle_status round_run(const cluster_set *clusters, qem_options kernel, round_goal goal,
                         distributed_mesh *result, uint64_t *stuck_faces)
{
    kernel.limit = goal.triangles ? estimate_limit(clusters, kernel, goal, stuck_faces) : NO_COST_LIMIT - 1;
    const qem_tally before = *kernel.tally;
    for (cost_level retreat = 2 * LEVELS_PER_DOUBLING;; retreat *= 2) { /* the sample can mislead */
        distributed_open(result, clusters->task, clusters->layout);
        const whittle_status status = sweep(clusters, kernel, goal, result);
        if (status != WHITTLE_OK || result->triangles >= goal.least || kernel.limit <= 0)
            return status;
        distributed_close(result);
        kernel.limit -= retreat;
        *kernel.tally = before;
    }
}
