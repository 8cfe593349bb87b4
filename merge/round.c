#include "merge/round.h"
#include "team/checkpoint.h"

/* The same ratio in every cluster would waste triangles on flat ground, so an easy cluster may go this many
 * times further than the round. Further still, it would be all slivers up to its dense, locked border. */
enum { DEPTH = 3 };

static bool read_bin(const cluster_set *clusters, uint64_t bin, mesh *cluster)
{
    return cluster_read(clusters->bins, bin, clusters->layout, STORE_KEEP, &clusters->team->scratch, cluster);
}

static void simplify_cluster(const cluster_set *clusters, qem_options kernel, round_goal goal, mesh *cluster)
{
    const double kept = (double)goal.triangles / (double)clusters->triangles;
    kernel.target_faces = (uint32_t)(kept / DEPTH * cluster->face_count);
    qem_simplify(cluster, &kernel, &clusters->team->scratch);
}

/* Simplifies evenly spaced clusters with no limit, and finds the cost below which they lose the round's
 * share. The counts are integers, so their sum does not depend on the ranks. */
static cost_level estimate_limit(const cluster_set *clusters, qem_options kernel, round_goal goal)
{
    team *team = clusters->team;
    const arena_mark outer = arena_save(&team->scratch);
    uint64_t *removed = ARENA_ZEROED(&team->scratch, uint64_t, COST_LEVELS + 1);
    if (team_agree(team) != WHITTLE_OK || !removed)
        return 0;
    uint64_t *sampled_faces = removed + COST_LEVELS;
    kernel.islands_lost = NULL;
    kernel.removed = removed;
    kernel.limit = NO_COST_LIMIT;
    for (size_t i = 0; i < store_bin_count(clusters->bins) && !team_failed(team); i++) {
        const uint64_t bin = store_bin(clusters->bins, i);
        const arena_mark mark = arena_save(&team->scratch);
        mesh cluster;
        if (cluster_is_sampled(clusters, bin) && read_bin(clusters, bin, &cluster)) {
            *sampled_faces += cluster.face_count;
            simplify_cluster(clusters, kernel, goal, &cluster);
        }
        arena_restore(&team->scratch, mark);
    }
    team_sum(team, removed, COST_LEVELS + 1);

    const double wanted = (1 - (double)goal.triangles / (double)clusters->triangles) * (double)*sampled_faces;
    cost_level limit = 0;
    for (uint64_t level = 0, sum = 0; level < COST_LEVELS - 1 && (double)sum < wanted; level++) {
        sum += removed[level];
        limit = removed[level] ? (cost_level)level + 1 : limit;
    }
    arena_restore(&team->scratch, outer);
    return limit;
}

static whittle_status sweep(const cluster_set *clusters, qem_options kernel, round_goal goal,
                            piece_set *result)
{
    team *team = clusters->team;
    const size_t count = store_bin_count(clusters->bins);
    checkpoint_begin_step(team);
    for (size_t i = 0; i < count && progress_step(team, i, count); i++) {
        const uint64_t bin = store_bin(clusters->bins, i);
        const arena_mark mark = arena_save(&team->scratch);
        mesh cluster;
        if (read_bin(clusters, bin, &cluster) &&
            !checkpoint_recall_cluster(team, bin, &cluster, kernel.islands_lost)) {
            simplify_cluster(clusters, kernel, goal, &cluster);
            checkpoint_keep_cluster(team, &cluster, kernel.islands_lost);
        }
        if (!team_failed(team))
            pieces_add(result, cluster_order(bin), &cluster);
        arena_restore(&team->scratch, mark);
    }
    checkpoint_end_step(team);
    return pieces_seal(result);
}

whittle_status round_run(const cluster_set *clusters, qem_options kernel, round_goal goal, piece_set *result)
{
    kernel.limit = goal.triangles ? estimate_limit(clusters, kernel, goal) : NO_COST_LIMIT - 1;
    const uint64_t islands_lost = *kernel.islands_lost;
    for (cost_level retreat = 2 * LEVELS_PER_DOUBLING;; retreat *= 2) { /* the sample can mislead */
        pieces_open(result, clusters->team, clusters->layout);
        const whittle_status status = sweep(clusters, kernel, goal, result);
        if (status != WHITTLE_OK || result->triangles >= goal.least || kernel.limit <= 0)
            return status;
        pieces_close(result);
        kernel.limit -= retreat;
        *kernel.islands_lost = islands_lost;
    }
}
