#include "compare/color_error.h"
#include "compare/samples.h"
#include "store/driver.h"

enum { SAMPLES = 1 << 16 }; /* each way */

static const double MOST_PSNR = 100;
/* Squares are summed as whole numbers of this, so that their order does not show. */
static const double SQUARE_UNIT = 0x1p-40;

typedef struct color_pairs {
    const survey **meshes;
    base_colors **colors;
    int way; /* the mesh that is being sampled */
    probes probes;
    color_lookup lookups[2];
    linear_color *slots[2]; /* of each mesh, for each of this rank's samples */
    uint32_t count;
} color_pairs;

static sample_spread spread_of(const color_pairs *pairs, const work_unit *unit)
{
    return spread_samples(&unit->mesh, unit->cluster, SAMPLES / pairs->meshes[pairs->way]->figures.area,
                          unit->scratch);
}

static void describe_hits(const void *colors, uint32_t asker, const mesh *surface, const nearest_hit *hits,
                          size_t count, void *descriptions)
{
    (void)asker;
    for (size_t i = 0; i < count; i++)
        ((surface_color *)descriptions)[i] = base_color_at(colors, surface, hits[i].face, hits[i].weights);
}

static void ask_cluster(work_unit *unit, void *context)
{
    color_pairs *pairs = context;
    const sample_spread spread = spread_of(pairs, unit);
    if (spread.ends)
        ask_samples(&pairs->probes, &spread, &unit->mesh, 0);
}

static void pair_cluster(work_unit *unit, void *context)
{
    color_pairs *pairs = context;
    const int own = pairs->way, other = 1 - own;
    const sample_spread spread = spread_of(pairs, unit);
    const surface_color *met = probes_read_descriptions(&pairs->probes, unit->cluster, spread.total);
    for (uint32_t face = 0, i = 0; i < spread.total && !task_failed(unit->task); face++)
        for (; i < spread.ends[face]; i++, pairs->count++) {
            float weights[3];
            sample_at(&spread, &unit->mesh, face, i, weights);
            const surface_color here = base_color_at(pairs->colors[own], &unit->mesh, face, weights);
            pairs->slots[own][pairs->count] = color_lookup_ask(&pairs->lookups[own], &here, 0, pairs->count);
            pairs->slots[other][pairs->count] =
                color_lookup_ask(&pairs->lookups[other], &met[i], 0, pairs->count);
        }
}

/* Collective. */
static void pair_samples(color_pairs *pairs)
{
    const survey *source = pairs->meshes[pairs->way];
    const probe_reader reader = {sizeof(surface_color), describe_hits,
                                 .context = pairs->colors[1 - pairs->way]};
    probes_open(&pairs->probes, survey_as_target(pairs->meshes[1 - pairs->way]), &source->plan, &reader);
    map_clusters(source->clusters, &(cluster_map){ask_cluster, pairs, .access = CHUNK_KEEP});
    if (probes_answer(&pairs->probes) == WHITTLE_OK)
        map_clusters(source->clusters, &(cluster_map){pair_cluster, pairs, .access = CHUNK_KEEP});
    probes_close(&pairs->probes);
}

static uint64_t sum_squares(const color_pairs *pairs)
{
    uint64_t sum = 0;
    for (uint32_t slot = 0; slot < pairs->count; slot++) {
        float values[2][3];
        for (int i = 0; i < 2; i++)
            for (int channel = 0; channel < 3; channel++)
                values[i][channel] = (float)pairs->slots[i][slot].channels[channel] / UINT16_MAX;
        pairs->colors[0]->to_srgb((float *)values, 6);
        for (int channel = 0; channel < 3; channel++) {
            const double difference = (double)values[0][channel] - values[1][channel];
            sum += (uint64_t)(difference * difference / SQUARE_UNIT);
        }
    }
    return sum;
}

static bool can_compare(const survey *meshes[2], base_colors *colors[2])
{
    for (int i = 0; i < 2; i++)
        if (!colors[i]->has_color || colors[i]->lacks_image || !isnormal(SAMPLES / meshes[i]->figures.area))
            return false;
    return true;
}

double color_psnr(const survey *meshes[2], base_colors *colors[2])
{
    task *task = meshes[0]->task;
    if (task_failed(task) || !can_compare(meshes, colors))
        return NAN;
    const arena_mark mark = arena_save(&task->scratch);
    /* Each cluster may round its share up. */
    const size_t most =
        2 * SAMPLES + (size_t)meshes[0]->plan.cluster_count + meshes[1]->plan.cluster_count + 2;
    color_pairs pairs = {meshes, colors, .way = 0};
    for (int i = 0; i < 2; i++) {
        pairs.slots[i] = ARENA_NEW(&task->scratch, linear_color, most);
        color_lookup_open(&pairs.lookups[i], colors[i]);
    }
    for (; pairs.way < 2; pairs.way++)
        pair_samples(&pairs);
    for (int i = 0; i < 2; i++)
        color_lookup_finish(&pairs.lookups[i], pairs.slots[i], sizeof(linear_color));
    uint64_t sums[] = {task_failed(task) ? 0 : sum_squares(&pairs), pairs.count};
    comm_sum(&task->comm, sums, 2);
    arena_restore(&task->scratch, mark);
    if (task_failed(task) || !can_compare(meshes, colors))
        return NAN;
    return sums[0] ? fmin(-10 * log10((double)sums[0] * SQUARE_UNIT / (3 * (double)sums[1])), MOST_PSNR)
                   : MOST_PSNR;
}
