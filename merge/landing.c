#include "merge/landing.h"
#include "merge/round.h"
#include "team/checkpoint.h"
#include <string.h>

/* What a cluster could give: every edge's cost, summed up by evenly spaced ranks among them. */
enum { QUANTILES = 128 };
enum { QUOTA_STEP = 4 };

typedef struct offer {
    uint32_t bin;
    uint32_t edges; /* 0 once the cluster has fallen short of a quota */
    uint32_t spent; /* quantiles that earlier quotas have used up */
    cost_level quantiles[QUANTILES];
} offer;

typedef struct landing {
    const cluster_set *clusters;
    qem_options kernel;
    offer *offers; /* this rank's */
    size_t offer_count;
    uint64_t *quotas;    /* of faces, for every cluster */
    uint64_t *histogram; /* COST_LEVELS */
    store *current;      /* each cluster as it now stands, packed */
} landing;

static whittle_status collect_offers(landing *landing)
{
    const cluster_set *clusters = landing->clusters;
    team *team = clusters->team;
    landing->current = store_create(team);
    for (size_t i = 0; i < landing->offer_count && !team_failed(team); i++) {
        offer *offer = &landing->offers[i];
        offer->bin = (uint32_t)store_bin(clusters->bins, i);
        const arena_mark mark = arena_save(&team->scratch);
        mesh cluster;
        if (cluster_read(clusters->bins, offer->bin, clusters->layout, STORE_CONSUME, &team->scratch,
                         &cluster)) {
            offer->edges =
                qem_survey(&cluster, &landing->kernel, offer->quantiles, QUANTILES, &team->scratch);
            store_put_mesh(landing->current, team->rank, offer->bin, &cluster);
        }
        arena_restore(&team->scratch, mark);
    }
    return store_deliver(team, landing->current);
}

/* Collective. Each cluster's weight is its number of edges among the mesh's cheapest. Only about half of
 * those can collapse, since they share points, and each removes two faces. */
static void weigh_offers(landing *landing, uint64_t excess)
{
    team *team = landing->clusters->team;
    memset(landing->histogram, 0, COST_LEVELS * sizeof(uint64_t));
    memset(landing->quotas, 0, landing->clusters->count * sizeof(uint64_t));
    for (const offer *offer = landing->offers; offer < landing->offers + landing->offer_count; offer++)
        for (uint32_t i = offer->spent; offer->edges && i < QUANTILES; i++)
            landing->histogram[offer->quantiles[i]] += offer->edges;
    team_sum(team, landing->histogram, COST_LEVELS);
    cost_level limit = 0;
    for (uint64_t sum = 0; limit < COST_LEVELS && sum < excess * QUANTILES; limit++)
        sum += landing->histogram[limit];
    for (offer *offer = landing->offers; offer < landing->offers + landing->offer_count; offer++)
        for (; offer->edges && offer->spent < QUANTILES && offer->quantiles[offer->spent] < limit;) {
            landing->quotas[offer->bin] += offer->edges;
            if (offer->spent++ == QUANTILES - 1) { /* the last stays on offer until the cluster falls short */
                offer->spent--;
                break;
            }
        }
    team_sum(team, landing->quotas, landing->clusters->count);
}

/* Turns the weights into quotas that sum to the excess. They are multiples of four, the faces of a last
 * component, but for the last one, whose cluster is returned. NO_INDEX when none has anything to offer. */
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
static uint64_t meet_quotas(landing *landing, uint32_t last)
{
    team *team = landing->clusters->team;
    store *next = store_create(team);
    uint64_t removed = 0;
    checkpoint_begin_step(team);
    for (size_t i = 0; i < landing->offer_count && progress_step(team, i, landing->offer_count); i++) {
        offer *offer = &landing->offers[i];
        const arena_mark mark = arena_save(&team->scratch);
        mesh cluster;
        if (store_read_mesh(landing->current, offer->bin, STORE_CONSUME, landing->clusters->layout,
                            &team->scratch, &cluster)) {
            const uint32_t before = cluster.face_count;
            const uint64_t quota = landing->quotas[offer->bin];
            qem_options kernel = landing->kernel;
            kernel.target_faces = quota < before ? before - (uint32_t)quota : 0;
            kernel.slack = offer->bin == last ? QEM_SLACK : 0;
            if (quota)
                simplify_or_recall(team, offer->bin, &cluster, kernel);
            removed += (uint64_t)before - cluster.face_count; /* modulo 2^64, since a cut adds faces */
            if (quota && (cluster.face_count >= before || before - cluster.face_count + QUOTA_STEP <= quota))
                offer->edges = 0;
            store_put_mesh(next, team->rank, offer->bin, &cluster);
        }
        arena_restore(&team->scratch, mark);
    }
    checkpoint_end_step(team);
    store_destroy(landing->current);
    landing->current = next;
    store_deliver(team, next);
    team_sum(team, &removed, 1);
    return removed;
}

static void hand_over(landing *landing, piece_set *result)
{
    arena *scratch = &result->team->scratch;
    for (size_t i = 0; i < landing->offer_count && !arena_failed(scratch); i++) {
        const arena_mark mark = arena_save(scratch);
        mesh cluster;
        if (store_read_mesh(landing->current, landing->offers[i].bin, STORE_CONSUME, &result->layout, scratch,
                            &cluster))
            pieces_add(result, cluster_order(landing->offers[i].bin), &cluster);
        arena_restore(scratch, mark);
    }
}

whittle_status land_on_target(const cluster_set *clusters, qem_options kernel, uint64_t target,
                              piece_set *result)
{
    team *team = clusters->team;
    const arena_mark mark = arena_save(&team->scratch);
    landing landing = {
        .clusters = clusters, .kernel = kernel, .offer_count = store_bin_count(clusters->bins)};
    landing.kernel.limit = NO_COST_LIMIT;
    landing.offers = ARENA_ZEROED(&team->scratch, offer, landing.offer_count);
    landing.quotas = ARENA_NEW(&team->scratch, uint64_t, clusters->count);
    landing.histogram = ARENA_NEW(&team->scratch, uint64_t, COST_LEVELS);
    collect_offers(&landing);
    for (uint64_t triangles = clusters->triangles; triangles > target && !team_failed(team);) {
        weigh_offers(&landing, triangles - target);
        const uint32_t last = share_out(landing.quotas, clusters->count, triangles - target);
        if (last == NO_INDEX)
            break;
        triangles -= meet_quotas(&landing, last);
    }
    pieces_open(result, team, clusters->layout);
    hand_over(&landing, result);
    store_destroy(landing.current);
    arena_restore(&team->scratch, mark);
    return pieces_seal(result);
}
