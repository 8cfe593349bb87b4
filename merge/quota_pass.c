#include "merge/quota_pass.h"
#include "checkpoint/checkpoint.h"
#include "simplify/round.h"
#include <string.h>

/* What a cluster could give: every edge's cost, summed up by evenly spaced ranks among them. */
enum { QUANTILES = 128 };
enum { QUOTA_STEP = 4 };

typedef struct cost_summary {
    uint32_t bin;
    uint32_t edges; /* 0 once the cluster has fallen short of a quota */
    uint32_t spent; /* quantiles that earlier quotas have used up */
    cost_level quantiles[QUANTILES];
} cost_summary;

typedef struct quota_pass {
    const cluster_set *clusters;
    qem_options kernel;
    cost_summary *summaries; /* this rank's */
    size_t summary_count;
    uint64_t *quotas;    /* of faces, for every cluster */
    uint64_t *histogram; /* COST_LEVELS */
    store *current;      /* each cluster as it now stands, packed */
} quota_pass;

static whittle_status collect_summaries(quota_pass *quota_pass)
{
    const cluster_set *clusters = quota_pass->clusters;
    task *task = clusters->task;
    quota_pass->current = store_create(task);
    for (size_t i = 0; i < quota_pass->summary_count && !task_failed(task); i++) {
        cost_summary *summary = &quota_pass->summaries[i];
        summary->bin = (uint32_t)store_bin(clusters->bins, i);
        const arena_mark mark = arena_save(&task->scratch);
        mesh cluster;
        if (cluster_read(clusters->bins, summary->bin, clusters->layout, STORE_CONSUME, &task->scratch,
                         &cluster)) {
            summary->edges = qem_cost_quantiles(&cluster, &quota_pass->kernel, summary->quantiles, QUANTILES,
                                                &task->scratch);
            store_put_mesh(quota_pass->current, task->rank, summary->bin, &cluster);
        }
        arena_restore(&task->scratch, mark);
    }
    return store_exchange(task, quota_pass->current);
}

/* Collective. Each cluster's weight is its number of edges among the mesh's cheapest. Only about half of
 * those can collapse, since they share points, and each removes two faces. */
static void weigh_summaries(quota_pass *quota_pass, uint64_t excess)
{
    task *task = quota_pass->clusters->task;
    memset(quota_pass->histogram, 0, COST_LEVELS * sizeof(uint64_t));
    memset(quota_pass->quotas, 0, quota_pass->clusters->count * sizeof(uint64_t));
    for (const cost_summary *summary = quota_pass->summaries;
         summary < quota_pass->summaries + quota_pass->summary_count; summary++)
        for (uint32_t i = summary->spent; summary->edges && i < QUANTILES; i++)
            quota_pass->histogram[summary->quantiles[i]] += summary->edges;
    comm_sum(task, quota_pass->histogram, COST_LEVELS);
    cost_level limit = 0;
    for (uint64_t sum = 0; limit < COST_LEVELS && sum < excess * QUANTILES; limit++)
        sum += quota_pass->histogram[limit];
    for (cost_summary *summary = quota_pass->summaries;
         summary < quota_pass->summaries + quota_pass->summary_count; summary++)
        for (; summary->edges && summary->spent < QUANTILES && summary->quantiles[summary->spent] < limit;) {
            quota_pass->quotas[summary->bin] += summary->edges;
            if (summary->spent++ ==
                QUANTILES - 1) { /* the last stays on summary until the cluster falls short */
                summary->spent--;
                break;
            }
        }
    comm_sum(task, quota_pass->quotas, quota_pass->clusters->count);
}

/* Turns the weights into quotas that sum to the excess. They are multiples of four, the faces of a last
 * component, but for the last one, whose cluster is returned. NO_INDEX when none has anything to summary. */
static uint32_t share_out(uint64_t *quotas, uint32_t count, uint64_t excess)
{
    uint64_t total = 0, sum = 0, given = 0;
    for (uint32_t bin = 0; bin < count; bin++)
        total += quotas[bin];
    uint32_t last = NO_INDEX;
    for (uint32_t bin = 0; bin < count && total; bin++) {
        sum += quotas[bin];
        const uint64_t due =
            sum == total ? excess
                         : (uint64_t)((double)sum / (double)total * (double)excess) / QUOTA_STEP * QUOTA_STEP;
        quotas[bin] = due - given;
        last = quotas[bin] ? bin : last;
        given = due;
    }
    return last;
}

/* Collective. Gives the number of faces removed. */
static uint64_t meet_quotas(quota_pass *quota_pass, uint32_t last)
{
    task *task = quota_pass->clusters->task;
    store *next = store_create(task);
    uint64_t removed = 0;
    checkpoint_begin_step(task);
    for (size_t i = 0; i < quota_pass->summary_count && progress_step(task, i, quota_pass->summary_count);
         i++) {
        cost_summary *summary = &quota_pass->summaries[i];
        const arena_mark mark = arena_save(&task->scratch);
        mesh cluster;
        if (store_read_mesh(quota_pass->current, summary->bin, STORE_CONSUME, quota_pass->clusters->layout,
                            &task->scratch, &cluster)) {
            const uint32_t before = cluster.face_count;
            const uint64_t quota = quota_pass->quotas[summary->bin];
            qem_options kernel = quota_pass->kernel;
            kernel.target_faces = quota < before ? before - (uint32_t)quota : 0;
            kernel.slack = summary->bin == last ? QEM_SLACK : 0;
            if (quota)
                simplify_or_recall(task, summary->bin, &cluster, kernel);
            removed += (uint64_t)before - cluster.face_count; /* modulo 2^64, since a cut adds faces */
            if (quota && (cluster.face_count >= before || before - cluster.face_count + QUOTA_STEP <= quota))
                summary->edges = 0;
            store_put_mesh(next, task->rank, summary->bin, &cluster);
        }
        arena_restore(&task->scratch, mark);
    }
    checkpoint_end_step(task);
    store_destroy(quota_pass->current);
    quota_pass->current = next;
    store_exchange(task, next);
    comm_sum(task, &removed, 1);
    return removed;
}

static void hand_over(quota_pass *quota_pass, distributed_mesh *result)
{
    arena *scratch = &result->task->scratch;
    for (size_t i = 0; i < quota_pass->summary_count && !arena_failed(scratch); i++) {
        const arena_mark mark = arena_save(scratch);
        mesh cluster;
        if (store_read_mesh(quota_pass->current, quota_pass->summaries[i].bin, STORE_CONSUME, &result->layout,
                            scratch, &cluster))
            chunk_add(result, cluster_order(quota_pass->summaries[i].bin), &cluster);
        arena_restore(scratch, mark);
    }
}

whittle_status run_quota_pass(const cluster_set *clusters, qem_options kernel, uint64_t target,
                              distributed_mesh *result)
{
    task *task = clusters->task;
    const arena_mark mark = arena_save(&task->scratch);
    quota_pass quota_pass = {
        .clusters = clusters, .kernel = kernel, .summary_count = store_bin_count(clusters->bins)};
    quota_pass.kernel.limit = NO_COST_LIMIT;
    quota_pass.summaries = ARENA_ZEROED(&task->scratch, cost_summary, quota_pass.summary_count);
    quota_pass.quotas = ARENA_NEW(&task->scratch, uint64_t, clusters->count);
    quota_pass.histogram = ARENA_NEW(&task->scratch, uint64_t, COST_LEVELS);
    collect_summaries(&quota_pass);
    for (uint64_t triangles = clusters->triangles; triangles > target && !task_failed(task);) {
        weigh_summaries(&quota_pass, triangles - target);
        const uint32_t last = share_out(quota_pass.quotas, clusters->count, triangles - target);
        if (last == NO_INDEX)
            break;
        triangles -= meet_quotas(&quota_pass, last);
    }
    distributed_open(result, task, clusters->layout);
    hand_over(&quota_pass, result);
    store_destroy(quota_pass.current);
    arena_restore(&task->scratch, mark);
    return distributed_seal(result);
}
