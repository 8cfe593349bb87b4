/* The mean comes from samples spread evenly by area. The maximum is sought at those and at every vertex, and
 * then on a lattice over the faces that came out worst. */
#include "compare/deviation.h"
#include "measure/geometry.h"
#include <stdlib.h>
#include <string.h>

enum { LEAST_SAMPLES = 40000, MOST_SAMPLES = 400000 };
enum { SUSPECTS = 128, LATTICE_STEPS = 20, LATTICE_POINTS = (LATTICE_STEPS + 1) * (LATTICE_STEPS + 2) / 2 };

typedef struct suspect {
    double corners[3][3], distance;
    uint64_t place; /* its cluster and face, which settle ties */
} suspect;

typedef struct lineup {
    suspect items[2 * SUSPECTS];
    size_t count;
    double least; /* no suspect at a lesser distance can stay */
} lineup;

typedef struct tally {
    double sum, squares, most;
    uint64_t cluster, count;
} tally;

/* For each face, how many samples it and the faces before it have. */
static uint32_t *spread_samples(const deviation *deviation, const mesh *mesh, uint64_t cluster,
                                uint32_t *total)
{
    uint32_t *ends = ARENA_NEW(&deviation->source->task->scratch, uint32_t, mesh->face_count);
    double due = (double)(hash_mix(cluster + 1) >> 11) * 0x1p-53;
    for (size_t face = 0; face < mesh->face_count && ends; face++) {
        if (deviation->samples_per_area > 0)
            due += face_area(mesh, face) * deviation->samples_per_area;
        ends[face] = (uint32_t)due;
    }
    *total = (uint32_t)due;
    return ends;
}

static vertex point_between(const double *a, const double *b, const double *c, double u, double v)
{
    vertex point = {0};
    for (int axis = 0; axis < 3; axis++)
        point.position[axis] = a[axis] + u * (b[axis] - a[axis]) + v * (c[axis] - a[axis]);
    return point;
}

/* Sample `i` of a face's `count` lies in a strip of its own, so they are even and follow each other closely.
 */
static vertex sample_of(const mesh *mesh, size_t face, uint32_t i, uint32_t count, uint64_t seed)
{
    const uint64_t noise = hash_mix(seed);
    const double out = sqrt((i + (double)(noise >> 32) * 0x1p-32) / count),
                 across = (double)(uint32_t)noise * 0x1p-32;
    return point_between(corner_position(mesh, face, 0), corner_position(mesh, face, 1),
                         corner_position(mesh, face, 2), out * across, out * (1 - across));
}

static void ask_cluster(deviation *deviation, const mesh *mesh, uint32_t cluster)
{
    uint32_t total;
    const uint32_t *ends = spread_samples(deviation, mesh, cluster, &total);
    vertex *batch = ARENA_NEW(&deviation->source->task->scratch, vertex, PROBE_BATCH);
    if (task_failed(deviation->source->task))
        return;
    for (uint32_t first = 0; first < mesh->vertex_count; first += PROBE_BATCH) {
        const uint32_t left = mesh->vertex_count - first;
        probes_ask(&deviation->probes, cluster, first, mesh->vertices + first,
                   left < PROBE_BATCH ? left : PROBE_BATCH);
    }
    for (uint32_t face = 0, begin = 0; face < mesh->face_count; begin = ends[face++]) {
        for (uint32_t i = begin; i < ends[face]; i++) {
            const uint32_t place = i % PROBE_BATCH;
            batch[place] =
                sample_of(mesh, face, i - begin, ends[face] - begin, ((uint64_t)cluster + 1) << 32 | i);
            if (place + 1 == PROBE_BATCH || i + 1 == total)
                probes_ask(&deviation->probes, cluster, mesh->vertex_count + i - place, batch, place + 1);
        }
    }
}

static int worse_first(const void *first, const void *second)
{
    const suspect *a = first, *b = second;
    if (a->distance != b->distance)
        return a->distance > b->distance ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static size_t keep_worst(suspect *suspects, size_t count)
{
    qsort(suspects, count, sizeof *suspects, worse_first);
    return count < SUSPECTS ? count : SUSPECTS;
}

/* Faces come in rising place, so one that only ties with the last suspect cannot displace it. */
static void add_suspect(lineup *lineup, const mesh *mesh, uint64_t cluster, size_t face, double distance)
{
    suspect *added = &lineup->items[lineup->count++];
    *added = (suspect){.distance = distance, .place = cluster << 32 | face};
    for (size_t corner = 0; corner < 3; corner++)
        memcpy(added->corners[corner], corner_position(mesh, face, corner), sizeof added->corners[corner]);
    if (lineup->count == 2 * (size_t)SUSPECTS) {
        lineup->count = keep_worst(lineup->items, lineup->count);
        lineup->least = lineup->items[SUSPECTS - 1].distance;
    }
}

static const float *read_cluster(const deviation *deviation, uint64_t cluster, mesh *mesh,
                                 const uint32_t **ends)
{
    uint32_t total = 0;
    if (!survey_read(deviation->source, cluster, mesh) ||
        !(*ends = spread_samples(deviation, mesh, cluster, &total)))
        return NULL;
    return probes_read(&deviation->probes, (uint32_t)cluster, (size_t)mesh->vertex_count + total);
}

const float *deviation_read(const deviation *deviation, uint64_t cluster, mesh *mesh)
{
    const uint32_t *ends;
    return read_cluster(deviation, cluster, mesh, &ends);
}

static tally tally_cluster(const deviation *deviation, uint64_t cluster, lineup *lineup)
{
    tally tally = {.cluster = cluster};
    mesh mesh;
    const uint32_t *ends = NULL;
    const float *distances = read_cluster(deviation, cluster, &mesh, &ends);
    for (size_t face = 0; distances && face < mesh.face_count; face++) {
        double most = 0;
        for (size_t corner = 3 * face; corner < 3 * face + 3; corner++)
            most = distances[mesh.corners[corner]] > most ? distances[mesh.corners[corner]] : most;
        for (; tally.count < ends[face]; tally.count++) {
            const double distance = distances[mesh.vertex_count + tally.count];
            tally.sum += distance;
            tally.squares += distance * distance;
            most = distance > most ? distance : most;
        }
        tally.most = most > tally.most ? most : tally.most;
        if (most > lineup->least)
            add_suspect(lineup, &mesh, cluster, face, most);
    }
    return tally;
}

/* Collective. Sums in cluster order, so that the ranks' shares do not show in the rounding. */
static void sum_tallies(deviation *deviation, const tally *own, size_t count)
{
    task *task = deviation->source->task;
    const uint32_t cluster_count = deviation->source->plan.cluster_count;
    tally *ordered = ARENA_ZEROED(&task->scratch, tally, cluster_count), sum = {0};
    const tally *all = comm_gather(task, own, count, sizeof *own, &task->scratch, &count);
    if (task_failed(task))
        return;
    for (size_t i = 0; i < count; i++)
        ordered[all[i].cluster] = all[i];
    for (const tally *next = ordered; next < ordered + cluster_count; next++)
        sum = (tally){sum.sum + next->sum, sum.squares + next->squares, fmax(sum.most, next->most), 0,
                      sum.count + next->count};
    /* A mesh without area has only its vertices to go by. */
    deviation->distances = (whittle_distances){sum.most, sum.most, sum.most};
    if (sum.count)
        deviation->distances =
            (whittle_distances){sum.sum / (double)sum.count, sqrt(sum.squares / (double)sum.count), sum.most};
}

static void ask_lattice(probes *probes, const suspect *suspect, uint32_t first)
{
    vertex points[LATTICE_POINTS], *point = points;
    for (int u = 0; u <= LATTICE_STEPS; u++)
        for (int v = 0; u + v <= LATTICE_STEPS; v++)
            *point++ = point_between(suspect->corners[0], suspect->corners[1], suspect->corners[2],
                                     (double)u / LATTICE_STEPS, (double)v / LATTICE_STEPS);
    probes_ask(probes, 0, first, points, LATTICE_POINTS);
}

/* Collective. Rank 0 asks for the lattices. */
static void examine_suspects(deviation *deviation, lineup *lineup)
{
    task *task = deviation->source->task;
    size_t count = keep_worst(lineup->items, lineup->count);
    suspect *all = comm_gather(task, lineup->items, count, sizeof *all, &task->scratch, &count);
    if (task_failed(task))
        return;
    count = task->rank == 0 && count ? keep_worst(all, count) : 0;
    probes lattices;
    probes_open(&lattices, deviation->probes.target, (const int[]){0});
    for (uint32_t i = 0; i < count; i++)
        ask_lattice(&lattices, &all[i], i * LATTICE_POINTS);
    if (probes_answer(&lattices) == WHITTLE_OK && count) {
        const float *distances = probes_read(&lattices, 0, count * LATTICE_POINTS);
        for (size_t i = 0; distances && i < count * LATTICE_POINTS; i++)
            deviation->distances.max = fmax(deviation->distances.max, distances[i]);
    }
    comm_max_real(task, &deviation->distances.max, 1);
    probes_close(&lattices);
}

static void ask_clusters(deviation *deviation)
{
    const survey *source = deviation->source;
    arena *scratch = &source->task->scratch;
    for (size_t i = 0; i < store_bin_count(source->clusters) && progress_step(source->task, 0, 1); i++) {
        const arena_mark mark = arena_save(scratch);
        const uint64_t cluster = store_bin(source->clusters, i);
        mesh mesh;
        if (survey_read(source, cluster, &mesh))
            ask_cluster(deviation, &mesh, (uint32_t)cluster);
        arena_restore(scratch, mark);
    }
}

whittle_status deviation_open(deviation *deviation, const survey *source, const survey *target)
{
    task *task = source->task;
    arena *scratch = &task->scratch;
    const double faces = fmax((double)source->figures.triangles, (double)target->figures.triangles);
    const double density = fmin(fmax(faces / 2, LEAST_SAMPLES), MOST_SAMPLES) / source->figures.area;
    *deviation = (struct deviation){.source = source, .samples_per_area = isfinite(density) ? density : 0};
    probes_open(&deviation->probes, target, source->plan.ranks);
    ask_clusters(deviation);
    if (probes_answer(&deviation->probes) != WHITTLE_OK)
        return task->error.status;

    const arena_mark outer = arena_save(scratch);
    const size_t count = store_bin_count(source->clusters);
    tally *tallies = ARENA_NEW(scratch, tally, count);
    lineup lineup = {.least = -1};
    for (size_t i = 0; i < count && progress_step(task, 1, 1); i++) {
        const arena_mark mark = arena_save(scratch);
        tallies[i] = tally_cluster(deviation, store_bin(source->clusters, i), &lineup);
        arena_restore(scratch, mark);
    }
    sum_tallies(deviation, tallies, count);
    examine_suspects(deviation, &lineup);
    arena_restore(scratch, outer);
    return collective_status(task);
}

void deviation_close(deviation *deviation)
{
    probes_close(&deviation->probes);
}
