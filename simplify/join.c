/* Rounds with moved borders, so that every crack comes to lie inside a cluster. Each round passes on only the
 * faces along open and locked borders, so all but the first cost little. */
#include "simplify/join.h"
#include "partition/fence.h"
#include "partition/scatter.h"
#include "simplify/cracks/cracks.h"
#include "store/driver.h"

/* A border may hide a crack's last gap by chance, but hardly in several rounds running. */
enum { QUIET_ROUNDS = 3, ROUNDS_PER_REACH = 4, MOST_ROUNDS = 28, FIRST_SEED = 1 << 16 };

/* Narrow cracks close first. Otherwise a generous distance would join whatever lies near, while the crack's
 * other edge is in another cluster. */
static const double FIRST_EDGE_REACH = 0.25, LAST_EDGE_REACH = 64;

typedef struct join_counts {
    uint64_t joins, cramped_clusters, tangled_clusters;
    uint64_t untangled_joins;
} join_counts;

typedef struct closing {
    crack_rule rule;
    distributed_mesh finished;
    bool is_last_round;
    uint64_t clusters; /* of the rounds so far */
    uint32_t quiet_rounds, rounds_at_reach;
    fence *fence; /* or NULL */
} closing;

static void close_cluster(work_unit *unit, void *context)
{
    closing *closing = context;
    closed_cluster closed;
    if (!close_cracks(&unit->mesh, &closing->rule, fence_in(closing->fence, unit), closing->is_last_round,
                      unit->scratch, &closed))
        return;
    unit->mesh = closed.pending;
    chunk_add(&closing->finished, cluster_order(closing->clusters + unit->cluster), &closed.finished);
    *(join_counts *)unit->totals.sums =
        (join_counts){closed.joins, closed.was_cramped && !closed.is_tangled, closed.is_tangled,
                      closed.is_tangled ? 0 : closed.joins};
}

static void plan_next_round(closing *closing, join_counts made, uint32_t clusters)
{
    if (!made.cramped_clusters || closing->rule.edge_reach >= LAST_EDGE_REACH) {
        closing->quiet_rounds = made.untangled_joins ? 0
                                : clusters == 1      ? QUIET_ROUNDS
                                                     : closing->quiet_rounds + 1;
    } else if (!made.untangled_joins || clusters == 1 || ++closing->rounds_at_reach == ROUNDS_PER_REACH) {
        closing->rule.edge_reach *= 4;
        closing->rounds_at_reach = closing->quiet_rounds = 0;
    }
}

uint64_t join_cracks(distributed_mesh *mesh, const simplify_goal *goal)
{
    task *task = mesh->task;
    const qem_options kernel = goal_kernel(goal);
    fence fence = {0};
    closing closing = {.fence = goal->sites ? &fence : NULL};
    distributed_open(&closing.finished, task, &mesh->layout);
    /* Half of an error limit is left for simplifying beside the cracks. */
    const double most_drift = kernel.error_limit > 0 ? fmin(goal->join, kernel.error_limit / 2) : goal->join;
    closing.rule = (crack_rule){&closing.finished.layout, mesh->layout,     goal->join, most_drift,
                                kernel.importance,        FIRST_EDGE_REACH, kernel.grid};
    closing.rule.marked.width++;
    if (closing.rule.marked.width > MAX_ROW_WORDS)
        fail(&task->error, WHITTLE_BAD_INPUT, "the mesh has too many attributes to join its cracks");

    uint64_t joins = 0;
    bool tangled = false;
    for (uint32_t round = 0; mesh->triangles && !task_failed(task); round++) {
        const arena_mark mark = arena_save(&task->scratch);
        partition plan;
        partition_plan(&plan, mesh, CLUSTER_TRIANGLES, FIRST_SEED + round);
        partition_scatter(&plan, mesh, CHUNK_CONSUME, NULL, mesh);
        if (closing.fence && !task_failed(task))
            fence_build(closing.fence, &plan, mesh, goal->sites);
        closing.is_last_round = closing.quiet_rounds >= QUIET_ROUNDS || round == MOST_ROUNDS;
        cluster_map map = {close_cluster,         &closing, CHUNK_CONSUME, mesh, &closing.rule.marked,
                           .shows_progress = true};
        map_clusters(mesh, &map);
        const join_counts made = *(join_counts *)map.totals.sums;
        joins += made.joins;
        tangled |= made.tangled_clusters > 0;
        plan_next_round(&closing, made, plan.cluster_count);
        closing.clusters += plan.cluster_count;
        arena_restore(&task->scratch, mark);
    }
    fence_close(&fence);
    if (tangled)
        task_warn(task, "in places too many borders are within the distance to join, and not all were tried");
    distributed_seal(&closing.finished);
    distributed_replace(mesh, &closing.finished);
    return joins;
}
