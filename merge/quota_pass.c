/* The final global pass over a result too large for one rank: it ends on the target by quotas. */
#include "merge/final_pass.h"
#include "partition/fence.h"
#include "store/prefix_sum.h"
#include <string.h>

enum { QUANTILES = 128 };
/* Quotas are multiples of this, the faces of a last component, but for the last one. */
enum { QUOTA_STEP = 4 };

/* A cluster's payload: every edge's cost, summed up by evenly spaced ranks among them. */
typedef struct cost_summary {
    uint64_t edges; /* 0 once the cluster has fallen short of a quota */
    uint32_t spent; /* quantiles that earlier quotas have used up */
    cost_level quantiles[QUANTILES];
} cost_summary;

typedef struct quota_pass {
    qem_options kernel;
    uint64_t excess;     /* of faces */
    uint64_t *histogram; /* of the edges' COST_LEVELS */
    cost_level limit;    /* below which the mesh has enough edges */
    keyed *weights;      /* of this rank's clusters; then the sums of those before */
    uint64_t total_weight;
} quota_pass;

static void summarize_costs(work_unit *unit, void *context)
{
    const quota_pass *pass = context;
    cost_summary *summary = ARENA_ZEROED(unit->scratch, cost_summary, 1);
    fence_in(pass->kernel.fence, unit); /* for its locks */
    if (summary)
        summary->edges =
            qem_cost_quantiles(&unit->mesh, &pass->kernel, summary->quantiles, QUANTILES, unit->scratch);
    unit->totals.sums[0] = summary ? summary->edges : 0;
    unit->payload = (record){0, sizeof *summary, summary};
}

/* The faces that go with a quantile's edges, times QUANTILES. Only about half of the cheapest edges can
 * collapse, since they share points, and each removes two faces. Of later ones ever fewer can, so that all
 * together take three quarters of the faces. At the first one's rate they would take more than there are, and
 * a cluster that is all cheap would be asked for its last faces at any cost. */
static uint64_t weight_of_quantile(const cost_summary *summary, uint32_t quantile)
{
    const uint64_t later = QUANTILES + quantile - summary->spent;
    return summary->edges * QUANTILES * QUANTILES / (later * later) + 1;
}

static void count_costs(work_unit *unit, void *context)
{
    const cost_summary *summary = unit->payloads.items[0].bytes;
    for (uint32_t i = summary->spent; summary->edges && i < QUANTILES; i++)
        ((quota_pass *)context)->histogram[summary->quantiles[i]] += weight_of_quantile(summary, i);
}

/* A cluster's weight is that of its quantiles below the limit. The last quantile is never used up. */
static uint64_t spend_quantiles(cost_summary *summary, cost_level limit)
{
    uint32_t end = summary->spent;
    uint64_t weight = 0;
    while (summary->edges && end < QUANTILES && summary->quantiles[end] < limit)
        weight += weight_of_quantile(summary, end++);
    summary->spent = end - (end == QUANTILES);
    return weight;
}

static void weigh_cluster(work_unit *unit, void *context)
{
    const quota_pass *pass = context;
    pass->weights[unit->index] =
        (keyed){unit->order, spend_quantiles(unit->payloads.items[0].bytes, pass->limit)};
}

/* Collective. Takes the mesh's cheapest edges, until they weigh as much as the faces in excess. */
static void weigh_clusters(quota_pass *pass, distributed_mesh *mesh)
{
    memset(pass->histogram, 0, COST_LEVELS * sizeof(uint64_t));
    map_clusters(mesh, &(cluster_map){count_costs, pass, .access = CHUNK_UNREAD});
    comm_sum(&mesh->task->comm, pass->histogram, COST_LEVELS);
    pass->limit = 0;
    for (uint64_t sum = 0; pass->limit < COST_LEVELS && sum < pass->excess * QUANTILES; pass->limit++)
        sum += pass->histogram[pass->limit];
    map_clusters(mesh, &(cluster_map){weigh_cluster, pass, .access = CHUNK_UNREAD});
    pass->total_weight = prefix_sum(mesh->task, pass->weights, chunk_count(mesh));
}

/* The sum of the quotas of the first clusters, which have this much weight. */
static uint64_t quotas_up_to(const quota_pass *pass, uint64_t weight)
{
    const double part = (double)weight / (double)pass->total_weight;
    return weight == pass->total_weight ? pass->excess
                                        : (uint64_t)(part * (double)pass->excess) / QUOTA_STEP * QUOTA_STEP;
}

static void meet_quota(work_unit *unit, void *context)
{
    const quota_pass *pass = context;
    unit->payload = unit->payloads.items[0];
    cost_summary *summary = unit->payload.bytes;
    const uint64_t begin = pass->weights[unit->index].value,
                   end = begin + spend_quantiles(summary, pass->limit);
    const uint64_t quota = quotas_up_to(pass, end) - quotas_up_to(pass, begin),
                   before = mesh_placed_faces(&unit->mesh);
    if (!quota)
        return;
    qem_options kernel = pass->kernel;
    kernel.target_faces = quota < before ? before - quota : 0;
    kernel.slack = end == pass->total_weight ? QEM_SLACK : 0;
    kernel.tally = tally_in(&unit->totals);
    kernel.surroundings = fence_in(kernel.fence, unit);
    qem_simplify(&unit->mesh, &kernel, unit->scratch);
    const uint64_t after = mesh_placed_faces(&unit->mesh);
    if (after >= before || before - after + QUOTA_STEP <= quota)
        summary->edges = 0;
}

whittle_status run_quota_pass(distributed_mesh *clusters, distributed_mesh *result, qem_options kernel,
                              uint64_t target)
{
    task *task = clusters->task;
    const arena_mark mark = arena_save(&task->scratch);
    kernel.limit = NO_COST_LIMIT;
    quota_pass pass = {kernel, .histogram = ARENA_NEW(&task->scratch, uint64_t, COST_LEVELS),
                       .weights = ARENA_NEW(&task->scratch, keyed, chunk_count(clusters))};
    cluster_map summed = {summarize_costs, &pass, clusters == result ? CHUNK_CONSUME : CHUNK_KEEP,
                          .result = result};
    map_clusters(clusters, &summed);
    /* Where borders lock much of the mesh, as they do among long slivers, the rest must not make up for it.
     * Three edges stand for two faces, so this is two thirds of those that are free. */
    const uint64_t most = summed.totals.sums[0] * 4 / 9;
    target = result->placed > target + most ? result->placed - most : target;
    while (result->placed > target && !task_failed(task)) {
        pass.excess = result->placed - target;
        weigh_clusters(&pass, result);
        if (!pass.total_weight)
            break;
        cluster_map map = {meet_quota,      &pass, CHUNK_CONSUME, result, .shows_progress = true,
                           .is_saved = true};
        map_clusters(result, &map);
        qem_tally_add(kernel.tally, *tally_in(&map.totals));
    }
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
