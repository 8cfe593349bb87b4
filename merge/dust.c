#include "merge/dust.h"
#include "measure/bound.h"
#include "measure/parts.h"
#include "mesh/hash.h"
#include "mesh/packed.h"
#include <stdlib.h>
#include <string.h>

/* A closed component cannot get below a tetrahedron. One that is still large when collapses run out is held
 * up by its handles, and is no dust. */
enum { FLOOR_FACES = 4, MOST_STALLED_FACES = 64 };

typedef struct speck {
    uint64_t key; /* by area, then by a hash of its lowest id */
    uint32_t faces;
} speck;

typedef struct sifter {
    cluster_set *clusters;
    const dust_rule *rule;
    speck *specks; /* this rank's */
    size_t count, capacity;
    uint64_t area;  /* of all faces, in units that sum the same in any order */
    uint64_t faces; /* that were looked at */
} sifter;

static uint64_t area_key(double area, const dust_rule *rule)
{
    const attribute_word share = {.real = (float)(area / rule->diagonal / rule->diagonal)};
    return (uint64_t)share.label << 32;
}

static bool find_parts(parts *parts, const mesh *cluster, const dust_rule *rule, arena *scratch)
{
    if (!parts_find(parts, cluster, scratch))
        return false;
    if (!rule->kernel->lock_open_borders && !rule->kernel->importance)
        return true;
    const bool *locked = qem_locked_points(cluster, rule->kernel, scratch);
    for (size_t corner = 0; locked && corner < 3 * (size_t)cluster->face_count; corner++)
        parts->items[parts->of_face[corner / 3]].locked |= locked[cluster->corners[corner]];
    return locked;
}

static bool is_speck(const part *part, const dust_rule *rule)
{
    return !part->locked && (!rule->stalled || part->faces <= MOST_STALLED_FACES);
}

static uint64_t speck_key(const part *part, const dust_rule *rule)
{
    return area_key(part->area, rule) | hash_mix(part->lowest_id) >> 32;
}

static void note_speck(sifter *sifter, const part *part)
{
    if (sifter->count == sifter->capacity) {
        speck *grown = realloc(sifter->specks, (2 * sifter->capacity + 256) * sizeof *grown);
        if (!grown) {
            fail(&sifter->clusters->team->fault, WHITTLE_NO_MEMORY, "out of memory while listing components");
            return;
        }
        sifter->specks = grown;
        sifter->capacity = 2 * sifter->capacity + 256;
    }
    sifter->specks[sifter->count++] = (speck){speck_key(part, sifter->rule), part->faces};
}

/* Collective. Gives the number of specks over all ranks. */
static uint64_t list_specks(sifter *sifter, bool sample_only)
{
    const cluster_set *clusters = sifter->clusters;
    arena *scratch = &clusters->team->scratch;
    sifter->count = sifter->area = sifter->faces = 0;
    for (size_t i = 0; i < store_bin_count(clusters->bins) && !arena_failed(scratch); i++) {
        const uint64_t bin = store_bin(clusters->bins, i);
        const arena_mark mark = arena_save(scratch);
        mesh cluster;
        parts parts = {0};
        if ((!sample_only || cluster_is_sampled(clusters, bin)) &&
            cluster_read(clusters->bins, bin, clusters->layout, STORE_KEEP, scratch, &cluster))
            find_parts(&parts, &cluster, sifter->rule, scratch);
        double area = 0;
        for (size_t p = 0; p < parts.count; p++) {
            const part *part = &parts.items[p];
            area += part->area / sifter->rule->diagonal / sifter->rule->diagonal;
            sifter->faces += part->faces;
            if (is_speck(part, sifter->rule))
                note_speck(sifter, part);
        }
        sifter->area += (uint64_t)(fmin(area, 0x1p10) * 0x1p36);
        arena_restore(scratch, mark);
    }
    uint64_t sums[] = {sifter->count, sifter->area, sifter->faces};
    team_sum(clusters->team, sums, 3);
    sifter->area = sums[1];
    sifter->faces = sums[2];
    return sums[0];
}

/* What is left once the specks below a key are gone. */
typedef struct leftover {
    uint64_t faces, floor_faces;
} leftover;

static leftover left_from(const sifter *sifter, uint64_t key)
{
    uint64_t sums[2] = {0};
    for (size_t i = 0; i < sifter->count; i++) {
        const speck *speck = &sifter->specks[i];
        sums[0] += speck->key < key ? speck->faces : 0;
        sums[1] += speck->key < key ? 0 : speck->faces < FLOOR_FACES ? speck->faces : FLOOR_FACES;
    }
    team_sum(sifter->clusters->team, sums, 2);
    return (leftover){sifter->clusters->triangles - sums[0], sums[1]};
}

/* Collective. The least key from which on the specks may stay. */
static uint64_t find_cut(const sifter *sifter)
{
    const dust_rule *rule = sifter->rule;
    const double share =
        (double)sifter->area * 0x1p-36 * rule->diagonal * rule->diagonal / (double)rule->target;
    uint64_t low = 0, high = rule->stalled ? INT64_MAX : area_key(FLOOR_FACES * share, rule);
    if (!rule->stalled && left_from(sifter, 0).floor_faces <= rule->target / 10)
        return 0;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        const leftover left = left_from(sifter, middle);
        if (left.faces <= rule->target || (!rule->stalled && left.floor_faces <= rule->target / 10))
            high = middle;
        else
            low = middle + 1;
    }
    /* While collapses can still land on the target, it is not undershot; and something always stays. */
    const uint64_t left = left_from(sifter, low).faces;
    return low && left < (rule->stalled ? 1 : rule->target) ? low - 1 : low;
}

static void keep_parts(mesh *kept, const mesh *cluster, const parts *parts, const bool *dropped)
{
    kept->face_count = 0;
    for (size_t face = 0; face < cluster->face_count; face++)
        if (!dropped[parts->of_face[face]])
            memcpy(kept->corners + 3 * (size_t)kept->face_count++, cluster->corners + 3 * face,
                   3 * sizeof(local_index));
}

/* Brings back the specks that lie too far from what is kept. More surface only brings the rest nearer. */
static void keep_within_limit(mesh *kept, const mesh *cluster, const parts *parts, bool *dropped,
                              const dust_rule *rule, arena *scratch)
{
    bool *far = ARENA_NEW(scratch, bool, cluster->face_count);
    const bound_options options = {.limit = rule->error_limit - cluster->error, .excluded = {far, NULL}};
    distance_bound bound = {0};
    const bool measured = far && options.limit > 0 && kept->face_count &&
                          bound_distance(cluster, kept, &options, scratch, &bound);
    for (size_t face = 0; face < cluster->face_count; face++)
        dropped[parts->of_face[face]] &= measured && !far[face];
    keep_parts(kept, cluster, parts, dropped);
    kept->error += kept->face_count < cluster->face_count ? bound.distance : 0;
}

/* Adds to the counts of components and faces dropped. */
static bool sift_cluster(mesh *kept, const mesh *cluster, uint64_t cut, const dust_rule *rule,
                         uint64_t counts[2], arena *scratch)
{
    parts parts;
    if (!find_parts(&parts, cluster, rule, scratch))
        return false;
    bool *dropped = ARENA_NEW(scratch, bool, parts.count);
    if (!mesh_copy(kept, cluster, scratch))
        return false;
    for (uint32_t i = 0; i < parts.count; i++)
        dropped[i] = is_speck(&parts.items[i], rule) && speck_key(&parts.items[i], rule) < cut;
    keep_parts(kept, cluster, &parts, dropped);
    if (rule->error_limit > 0 && kept->face_count < cluster->face_count)
        keep_within_limit(kept, cluster, &parts, dropped, rule, scratch);
    for (uint32_t i = 0; i < parts.count; i++)
        counts[0] += dropped[i];
    counts[1] += cluster->face_count - kept->face_count;
    return mesh_drop_unused(kept, scratch);
}

static uint64_t drop_below(cluster_set *clusters, uint64_t cut, const dust_rule *rule)
{
    team *team = clusters->team;
    store *sifted = store_create(team);
    uint64_t counts[2] = {0};
    for (size_t i = 0; i < store_bin_count(clusters->bins) && !team_failed(team); i++) {
        const uint64_t bin = store_bin(clusters->bins, i);
        const arena_mark mark = arena_save(&team->scratch);
        mesh cluster, kept;
        if (cluster_read(clusters->bins, bin, clusters->layout, STORE_CONSUME, &team->scratch, &cluster) &&
            sift_cluster(&kept, &cluster, cut, rule, counts, &team->scratch))
            store_put_mesh(sifted, team->rank, bin, &kept);
        arena_restore(&team->scratch, mark);
    }
    store_destroy(clusters->bins);
    clusters->bins = sifted;
    store_deliver(team, sifted);
    team_sum(team, counts, 2);
    clusters->triangles -= counts[1];
    return counts[0];
}

/* Collective. Most meshes have no dust to speak of. If the sample errs, a stall will bring us back. */
static bool sample_is_dusty(sifter *sifter)
{
    const uint64_t specks = list_specks(sifter, true);
    return FLOOR_FACES * specks > (sifter->rule->hasty ? sifter->faces / 64 : 0);
}

uint64_t drop_dust(cluster_set *clusters, const dust_rule *rule)
{
    sifter sifter = {.clusters = clusters, .rule = rule};
    const bool dusty = rule->diagonal > 0 &&
                       (rule->stalled || clusters->count == 1 || sample_is_dusty(&sifter)) &&
                       list_specks(&sifter, false);
    const uint64_t cut = dusty ? find_cut(&sifter) : 0;
    const bool any = cut && left_from(&sifter, cut).faces < clusters->triangles;
    free(sifter.specks);
    return team_agree(clusters->team) == WHITTLE_OK && any ? drop_below(clusters, cut, rule) : 0;
}
