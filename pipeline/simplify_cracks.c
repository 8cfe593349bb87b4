/* Rounds with moved borders, so that every crack comes to lie inside a cluster. Each round passes on only the
 * faces along open and locked borders, so all but the first cost little. */
#include "pipeline/simplify_cracks.h"
#include "merge/cracks/cracks.h"
#include "partition/partition.h"
#include "team/clusters.h"

/* A border may hide a crack's last gap by chance, but hardly in several rounds running. */
enum { QUIET_ROUNDS = 3, MOST_ROUNDS = 24, FIRST_SEED = 1 << 16 };

typedef struct closing {
    crack_rule rule;
    piece_set *unsettled, settled;
    uint64_t clusters; /* of the rounds so far */
} closing;

/* Gives the number of joins. */
static uint64_t close_clusters(closing *closing, store *bins, bool last)
{
    team *team = closing->settled.team;
    piece_set next;
    pieces_open(&next, team, &closing->rule.marked);
    uint64_t joins = 0;
    const size_t count = store_bin_count(bins);
    for (size_t i = 0; i < count && progress_step(team, closing->clusters ? count : i, count); i++) {
        const uint64_t bin = store_bin(bins, i);
        const arena_mark mark = arena_save(&team->scratch);
        mesh cluster;
        closed_cluster closed;
        if (cluster_read(bins, bin, &closing->unsettled->layout, STORE_CONSUME, &team->scratch, &cluster) &&
            cluster.face_count && close_cracks(&cluster, &closing->rule, last, &team->scratch, &closed)) {
            pieces_add(&next, cluster_order(bin), &closed.unsettled);
            pieces_add(&closing->settled, cluster_order(closing->clusters + bin), &closed.settled);
            joins += closed.joins;
        }
        arena_restore(&team->scratch, mark);
    }
    pieces_seal(&next);
    pieces_close(closing->unsettled);
    *closing->unsettled = next;
    team_sum(team, &joins, 1);
    return joins;
}

uint64_t join_cracks(piece_set *mesh, const simplify_goal *goal)
{
    team *team = mesh->team;
    const qem_options kernel = goal_kernel(goal);
    closing closing = {.unsettled = mesh};
    pieces_open(&closing.settled, team, &mesh->layout);
    /* Half of an error limit is left for simplifying beside the cracks. */
    const double most_drift = kernel.error_limit > 0 ? fmin(goal->join, kernel.error_limit / 2) : goal->join;
    closing.rule =
        (crack_rule){&closing.settled.layout, mesh->layout, goal->join, most_drift, kernel.importance};
    closing.rule.marked.width++;
    if (closing.rule.marked.width > MAX_ATTRIBUTE_WORDS)
        fail(&team->fault, WHITTLE_BAD_INPUT, "the mesh has too many attributes to join its cracks");

    uint64_t joins = 0;
    for (uint32_t round = 0, quiet = 0; mesh->triangles && team_agree(team) == WHITTLE_OK; round++) {
        const arena_mark mark = arena_save(&team->scratch);
        partition plan;
        if (partition_plan(&plan, mesh, CLUSTER_TRIANGLES, FIRST_SEED + round, &team->scratch) ==
            WHITTLE_OK) {
            store *bins = partition_scatter(&plan, mesh, STORE_CONSUME);
            const uint64_t made =
                close_clusters(&closing, bins, quiet >= QUIET_ROUNDS || round == MOST_ROUNDS);
            store_destroy(bins);
            joins += made;
            quiet = made ? 0 : plan.cluster_count == 1 ? QUIET_ROUNDS : quiet + 1;
            closing.clusters += plan.cluster_count;
        }
        arena_restore(&team->scratch, mark);
    }
    pieces_seal(&closing.settled);
    pieces_close(mesh);
    *mesh = closing.settled;
    return joins;
}
