#include "partition/deal.h"
#include "team/cells.h"

/* Staying in place balances to within a cluster, which is too coarse for a rank that has only a few. */
enum { LEAST_CLUSTERS_TO_STAY = 16, NO_OWNER = -1 };

static void sum_by_cluster(const partition *plan, const uint64_t *of_cells, uint64_t *sums)
{
    for (uint32_t cell = 0; cell < cells_count(plan->cells); cell++)
        sums[plan->cluster_of_cell[cell]] += of_cells[cell];
}

/* Heaviest first, back and forth over the ranks. Neighbours land on different ranks, which also evens
 * out regions that are harder than others. */
static void deal_in_turn(partition *plan, const uint64_t *weights, team *team)
{
    const uint32_t count = plan->cluster_count, ranks = (uint32_t)team->size;
    keyed *order = ARENA_NEW(&team->scratch, keyed, 2 * (size_t)count);
    if (!order)
        return;
    for (uint32_t cluster = 0; cluster < count; cluster++)
        order[cluster] = (keyed){weights[cluster], cluster};
    sort_keyed(order, order + count, count);
    for (uint32_t turn = 0; turn < count; turn++)
        plan->owners[order[count - 1 - turn].value] =
            (int)(turn / ranks % 2 ? ranks - 1 - turn % ranks : turn % ranks);
}

/* A cluster goes to the rank that holds most of it, until that has its share. The rest top the ranks up. */
static void deal_in_place(partition *plan, const uint64_t *weights, const uint64_t *bids, team *team)
{
    const uint64_t ranks = (uint64_t)team->size;
    uint64_t *loads = ARENA_ZEROED(&team->scratch, uint64_t, ranks), total = 0;
    if (!loads)
        return;
    for (uint32_t cluster = 0; cluster < plan->cluster_count; cluster++)
        total += weights[cluster];
    for (uint32_t cluster = 0; cluster < plan->cluster_count; cluster++) {
        const uint32_t holder = (uint32_t)bids[cluster];
        const bool stays = loads[holder] + weights[cluster] <= total / ranks;
        loads[holder] += stays ? weights[cluster] : 0;
        plan->owners[cluster] = stays ? (int)holder : NO_OWNER;
    }
    uint64_t rank = 0, dealt = loads[0]; /* to this rank and those before it */
    for (uint32_t cluster = 0; cluster < plan->cluster_count; cluster++) {
        if (plan->owners[cluster] != NO_OWNER)
            continue;
        while (rank + 1 < ranks && dealt + weights[cluster] / 2 > total * (rank + 1) / ranks)
            dealt += loads[++rank];
        dealt += weights[cluster];
        plan->owners[cluster] = (int)rank;
    }
}

void deal_clusters(partition *plan, const uint64_t *weights, const uint64_t *held, team *team)
{
    const uint32_t count = plan->cluster_count;
    const bool in_place = held && count / LEAST_CLUSTERS_TO_STAY >= (uint32_t)team->size;
    uint64_t *sums = ARENA_ZEROED(&team->scratch, uint64_t, count);
    uint64_t *bids = ARENA_ZEROED(&team->scratch, uint64_t, in_place ? count : 0);
    if (team_agree(team) != WHITTLE_OK)
        return;
    if (in_place) {
        sum_by_cluster(plan, held, bids);
        for (uint32_t cluster = 0; cluster < count; cluster++)
            bids[cluster] = bids[cluster] << 32 | (uint32_t)team->rank;
        team_max(team, bids, count);
    }
    const moment start = progress_now();
    sum_by_cluster(plan, weights, sums);
    if (in_place)
        deal_in_place(plan, sums, bids, team);
    else
        deal_in_turn(plan, sums, team);
    progress_was_serial(&team->progress, start);
}
