#include "partition/assign.h"
#include "partition/cells.h"

/* Staying in place balances to within a cluster, which is too coarse for a rank that has only a few. */
enum { LEAST_CLUSTERS_TO_STAY = 16, NO_RANK = -1 };

static void sum_by_cluster(const partition *plan, const uint64_t *of_cells, uint64_t *sums)
{
    for (uint32_t cell = 0; cell < cells_count(plan->cells); cell++)
        sums[plan->cluster_of_cell[cell]] += of_cells[cell];
}

/* Heaviest first, back and forth over the ranks. Neighbours land on different ranks, which also evens
 * out subtrees that are harder than others. */
static void assign_in_turn(partition *plan, const uint64_t *weights, task *task)
{
    const uint32_t count = plan->cluster_count, ranks = (uint32_t)task->comm.size;
    keyed *order = ARENA_NEW(&task->scratch, keyed, 2 * (size_t)count);
    if (!order)
        return;
    for (uint32_t cluster = 0; cluster < count; cluster++)
        order[cluster] = (keyed){weights[cluster], cluster};
    sort_keyed(order, order + count, count);
    for (uint32_t turn = 0; turn < count; turn++)
        plan->ranks[order[count - 1 - turn].value] =
            (int)(turn / ranks % 2 ? ranks - 1 - turn % ranks : turn % ranks);
}

/* A cluster goes to the rank that holds most of it, until that has its share. The rest top the ranks up. */
static void assign_in_place(partition *plan, const uint64_t *weights, const uint64_t *bids, task *task)
{
    const uint64_t ranks = (uint64_t)task->comm.size;
    uint64_t *loads = ARENA_ZEROED(&task->scratch, uint64_t, ranks), total = 0;
    if (!loads)
        return;
    for (uint32_t cluster = 0; cluster < plan->cluster_count; cluster++)
        total += weights[cluster];
    for (uint32_t cluster = 0; cluster < plan->cluster_count; cluster++) {
        const uint32_t holder = (uint32_t)bids[cluster];
        const bool stays = loads[holder] + weights[cluster] <= total / ranks;
        loads[holder] += stays ? weights[cluster] : 0;
        plan->ranks[cluster] = stays ? (int)holder : NO_RANK;
    }
    uint64_t rank = 0, assigned = loads[0]; /* to this rank and those before it */
    for (uint32_t cluster = 0; cluster < plan->cluster_count; cluster++) {
        if (plan->ranks[cluster] != NO_RANK)
            continue;
        while (rank + 1 < ranks && assigned + weights[cluster] / 2 > total * (rank + 1) / ranks)
            assigned += loads[++rank];
        assigned += weights[cluster];
        plan->ranks[cluster] = (int)rank;
    }
}

void assign_clusters(partition *plan, const uint64_t *weights, const uint64_t *held, task *task)
{
    const uint32_t count = plan->cluster_count;
    const bool in_place = held && count / LEAST_CLUSTERS_TO_STAY >= (uint32_t)task->comm.size;
    uint64_t *sums = ARENA_ZEROED(&task->scratch, uint64_t, count);
    uint64_t *bids = ARENA_ZEROED(&task->scratch, uint64_t, in_place ? count : 0);
    if (task_failed(task))
        return;
    if (in_place) {
        sum_by_cluster(plan, held, bids);
        for (uint32_t cluster = 0; cluster < count; cluster++)
            bids[cluster] = bids[cluster] << 32 | (uint32_t)task->comm.rank;
        comm_max(&task->comm, bids, count);
    }
    const moment start = moment_now();
    sum_by_cluster(plan, weights, sums);
    if (in_place)
        assign_in_place(plan, sums, bids, task);
    else
        assign_in_turn(plan, sums, task);
    add_time_since(&task->progress.serial, start);
}
