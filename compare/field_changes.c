#include "compare/field_changes.h"
#include "compare/samples.h"
#include "io/words.h"
#include "measure/geometry.h"
#include "store/driver.h"
#include <stdio.h>

_Static_assert((int)WHITTLE_MAX_FIELD_CHANGES >= (int)MAX_ATTRIBUTES, "each field has its change");

enum { SAMPLES = 1 << 16 }; /* each way */
/* Fields share a search until they have this many components, which bounds its memory. */
enum { COMPONENTS_AT_ONCE = 8 };
/* Differences are summed as whole numbers of this share of the largest, so that their order does not show. */
static const double UNIT = 0x1p-40;
/* A vertex on a seam has a value for each side, so it is taken this share of the way into its face. */
static const float INSIDE = 1e-3f;

typedef struct field_pairs {
    const survey **meshes;
    const attribute *fields[2][MAX_ATTRIBUTES]; /* the first components, in each mesh */
    uint32_t count, width;                      /* of fields, and of their components */
    int way;                                    /* the mesh that is being sampled */
    probes probes;
    bool sums_samples; /* or else finds the largest */
    double largest[MAX_ATTRIBUTES];
    uint64_t sums[MAX_ATTRIBUTES][3]; /* of the differences, of their squares, and of ones */
} field_pairs;

/* A place on a cluster. */
typedef struct site {
    uint32_t face;
    float weights[3];
} site;

static void values_at(const field_pairs *pairs, int side, const mesh *mesh, site site, double *values)
{
    const local_index *corners = mesh->corners + 3 * (size_t)site.face;
    for (uint32_t i = 0; i < pairs->count; i++)
        for (uint32_t component = 0; component < array_components(pairs->fields[side][i]); component++) {
            const attribute *field = pairs->fields[side][i] + component;
            const double first = number_from_words(field, mesh_row(mesh, corners[0]) + field->offset);
            *values++ = first +
                        site.weights[1] *
                            (number_from_words(field, mesh_row(mesh, corners[1]) + field->offset) - first) +
                        site.weights[2] *
                            (number_from_words(field, mesh_row(mesh, corners[2]) + field->offset) - first);
        }
}

/* Descriptions may not be aligned for doubles. */
static void describe_hits(const void *context, uint32_t asker, const mesh *surface, const nearest_hit *hits,
                          size_t count, void *descriptions)
{
    (void)asker;
    const field_pairs *pairs = context;
    const size_t size = pairs->width * sizeof(double);
    for (const nearest_hit *hit = hits; hit < hits + count; hit++) {
        double values[MAX_ATTRIBUTES];
        values_at(pairs, 1 - pairs->way, surface,
                  (site){hit->face, {hit->weights[0], hit->weights[1], hit->weights[2]}}, values);
        memcpy((char *)descriptions + (size_t)(hit - hits) * size, values, size);
    }
}

/* The cluster's samples, and then its vertices. NULL on failure. */
static site *list_sites(const field_pairs *pairs, const work_unit *unit, uint32_t *samples, uint32_t *count)
{
    const mesh *mesh = &unit->mesh;
    const double density = SAMPLES / pairs->meshes[pairs->way]->figures.area;
    const sample_spread spread =
        spread_samples(mesh, unit->cluster, isfinite(density) ? density : 0, unit->scratch);
    site *sites = ARENA_NEW(unit->scratch, site, (size_t)spread.total + mesh->vertex_count);
    bool *is_listed = ARENA_ZEROED(unit->scratch, bool, mesh->vertex_count);
    if (arena_failed(unit->scratch))
        return NULL;
    *samples = *count = spread.total;
    for (uint32_t face = 0, i = 0; face < mesh->face_count; face++) {
        for (; i < spread.ends[face]; i++)
            sample_at(&spread, mesh, sites[i].face = face, i, sites[i].weights);
        for (size_t corner = 0; corner < 3; corner++) {
            const local_index v = mesh->corners[3 * (size_t)face + corner];
            if (is_listed[v])
                continue;
            const float inside = mesh->vertices[v].tag & VERTEX_SHARED ? INSIDE : 0;
            is_listed[v] = true;
            sites[*count] = (site){face, {inside, inside, inside}};
            sites[(*count)++].weights[corner] = 1 - 2 * inside;
        }
    }
    return sites;
}

static void ask_cluster(work_unit *unit, void *context)
{
    field_pairs *pairs = context;
    uint32_t samples, count;
    vertex *batch = ARENA_NEW(unit->scratch, vertex, PROBE_BATCH);
    const site *sites = list_sites(pairs, unit, &samples, &count);
    for (uint32_t i = 0; sites && i < count; i++) {
        const uint32_t face = sites[i].face, place = i % PROBE_BATCH;
        batch[place] =
            point_between(corner_position(&unit->mesh, face, 0), corner_position(&unit->mesh, face, 1),
                          corner_position(&unit->mesh, face, 2), sites[i].weights[1], sites[i].weights[2]);
        if (place + 1 == PROBE_BATCH || i + 1 == count)
            probes_ask(&pairs->probes, unit->cluster, i - place, batch, NULL, place + 1);
    }
}

static void add_difference(field_pairs *pairs, uint32_t field, double difference)
{
    if (!isfinite(difference))
        return;
    if (!pairs->sums_samples) {
        pairs->largest[field] = fmax(pairs->largest[field], difference);
        return;
    }
    const double share = difference > 0 ? difference / pairs->largest[field] : 0;
    pairs->sums[field][0] += (uint64_t)(share / UNIT);
    pairs->sums[field][1] += (uint64_t)(share * share / UNIT);
    pairs->sums[field][2]++;
}

static void pair_cluster(work_unit *unit, void *context)
{
    field_pairs *pairs = context;
    uint32_t samples, count;
    const site *sites = list_sites(pairs, unit, &samples, &count);
    const double *met = sites ? probes_read_descriptions(&pairs->probes, unit->cluster, count) : NULL;
    for (uint32_t i = 0; met && i < (pairs->sums_samples ? samples : count); i++) {
        double values[MAX_ATTRIBUTES];
        values_at(pairs, pairs->way, &unit->mesh, sites[i], values);
        const double *own = values;
        for (uint32_t field = 0; field < pairs->count; field++) {
            double squared = 0;
            for (uint32_t left = array_components(pairs->fields[0][field]); left; left--, own++, met++)
                squared += (*own - *met) * (*own - *met);
            add_difference(pairs, field, sqrt(squared));
        }
    }
}

/* Collective. Adds half of the mean and of the mean square to the changes. */
static void measure_one_way(field_pairs *pairs, whittle_field_change *changes)
{
    const survey *source = pairs->meshes[pairs->way];
    comm *comm = &source->task->comm;
    const probe_reader reader = {pairs->width * sizeof(double), describe_hits, .context = pairs};
    memset(pairs->largest, 0, sizeof pairs->largest);
    memset(pairs->sums, 0, sizeof pairs->sums);
    probes_open(&pairs->probes, survey_as_target(pairs->meshes[1 - pairs->way]), &source->plan, &reader);
    map_clusters(source->clusters, &(cluster_map){ask_cluster, pairs, .access = CHUNK_KEEP});
    probes_answer(&pairs->probes);
    for (int pass = 0; pass < 2; pass++) {
        pairs->sums_samples = pass;
        map_clusters(source->clusters, &(cluster_map){pair_cluster, pairs, .access = CHUNK_KEEP});
        comm_max_real(comm, pairs->largest, pairs->count);
    }
    comm_sum(comm, (uint64_t *)pairs->sums, 3 * (size_t)pairs->count);
    probes_close(&pairs->probes);
    for (uint32_t i = 0; i < pairs->count; i++) {
        const double largest = pairs->largest[i], unit = UNIT / fmax((double)pairs->sums[i][2], 1) / 2;
        changes[i].mean += largest * unit * (double)pairs->sums[i][0];
        changes[i].rms = hypot(changes[i].rms, largest * sqrt(unit * (double)pairs->sums[i][1]));
        changes[i].max = fmax(changes[i].max, largest);
    }
}

/* Takes the next fields that both meshes have, from `next` on, and gives the attribute after them. */
static const attribute *take_fields(field_pairs *pairs, const attribute *next)
{
    const layout *layout = &pairs->meshes[0]->clusters->layout;
    for (pairs->count = pairs->width = 0; next < layout->attributes + layout->count;
         next += array_components(next)) {
        const attribute *other =
            layout_find_array(&pairs->meshes[1]->clusters->layout, array_name(next).text);
        if (next->kind != ATTRIBUTE_FIELD || !other || other->kind != ATTRIBUTE_FIELD ||
            array_components(other) != array_components(next))
            continue;
        if (pairs->count && pairs->width + array_components(next) > COMPONENTS_AT_ONCE)
            break;
        pairs->fields[0][pairs->count] = next;
        pairs->fields[1][pairs->count++] = other;
        pairs->width += array_components(next);
    }
    return next;
}

uint32_t measure_field_changes(const survey *meshes[2],
                               whittle_field_change changes[WHITTLE_MAX_FIELD_CHANGES])
{
    field_pairs pairs = {.meshes = meshes};
    uint32_t count = 0;
    for (const attribute *next = take_fields(&pairs, meshes[0]->clusters->layout.attributes);
         pairs.count && !task_failed(meshes[0]->task); next = take_fields(&pairs, next)) {
        for (uint32_t i = 0; i < pairs.count; i++) {
            changes[count + i] = (whittle_field_change){.max = 0};
            snprintf(changes[count + i].name, sizeof changes->name, "%s",
                     array_name(pairs.fields[0][i]).text);
        }
        for (pairs.way = 0; pairs.way < 2; pairs.way++)
            measure_one_way(&pairs, changes + count);
        count += pairs.count;
    }
    return count;
}
