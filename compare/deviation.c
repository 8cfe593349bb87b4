/* The mean comes from samples spread evenly by area. The maximum is sought at those and at every vertex, and
 * then on a lattice over the faces that came out worst. */
#include "compare/deviation.h"
#include "compare/samples.h"
#include "measure/geometry.h"
#include <stdlib.h>
#include <string.h>

enum { LEAST_SAMPLES = 40000, MOST_SAMPLES = 400000 };
enum {
    WORST_FACES = 128,
    LATTICE_STEPS = 20,
    LATTICE_POINTS = (LATTICE_STEPS + 1) * (LATTICE_STEPS + 2) / 2
};

typedef struct worst_face {
    double corners[3][3], distance;
    uint64_t place; /* its cluster and face, which settle ties */
} worst_face;

typedef struct worst_faces {
    worst_face items[2 * WORST_FACES];
    size_t count;
    double least; /* no face at a lesser distance can stay */
} worst_faces;

typedef struct tally {
    double sum, squares, most;
    uint64_t cluster, count;
} tally;

static void ask_cluster(work_unit *unit, void *context)
{
    deviation *deviation = context;
    const mesh *mesh = &unit->mesh;
    const uint32_t cluster = unit->cluster;
    const sample_spread spread = spread_samples(mesh, cluster, deviation->samples_per_area, unit->scratch);
    if (task_failed(deviation->source->task))
        return;
    for (uint32_t first = 0; first < mesh->vertex_count; first += PROBE_BATCH) {
        const uint32_t left = mesh->vertex_count - first;
        probes_ask(&deviation->probes, cluster, first, mesh->vertices + first, NULL,
                   left < PROBE_BATCH ? left : PROBE_BATCH);
    }
    ask_samples(&deviation->probes, &spread, mesh, mesh->vertex_count);
}

static int worse_first(const void *first, const void *second)
{
    const worst_face *a = first, *b = second;
    if (a->distance != b->distance)
        return a->distance > b->distance ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static size_t keep_worst(worst_face *faces, size_t count)
{
    qsort(faces, count, sizeof *faces, worse_first);
    return count < WORST_FACES ? count : WORST_FACES;
}

/* Faces come in rising place, so one that only ties with the last face cannot displace it. */
static void note_face(worst_faces *worst_faces, const mesh *mesh, uint64_t cluster, size_t face,
                      double distance)
{
    worst_face *added = &worst_faces->items[worst_faces->count++];
    *added = (worst_face){.distance = distance, .place = cluster << 32 | face};
    for (size_t corner = 0; corner < 3; corner++)
        memcpy(added->corners[corner], corner_position(mesh, face, corner), sizeof added->corners[corner]);
    if (worst_faces->count == 2 * (size_t)WORST_FACES) {
        worst_faces->count = keep_worst(worst_faces->items, worst_faces->count);
        worst_faces->least = worst_faces->items[WORST_FACES - 1].distance;
    }
}

static const float *read_distances(const deviation *deviation, const work_unit *unit, const uint32_t **ends)
{
    const sample_spread spread =
        spread_samples(&unit->mesh, unit->cluster, deviation->samples_per_area, unit->scratch);
    *ends = spread.ends;
    return *ends ? probes_read(&deviation->probes, unit->cluster,
                               (size_t)unit->mesh.vertex_count + spread.total)
                 : NULL;
}

const float *deviation_read(const deviation *deviation, const work_unit *cluster)
{
    const uint32_t *ends;
    return read_distances(deviation, cluster, &ends);
}

typedef struct tallier {
    const deviation *deviation;
    worst_faces worst_faces;
    tally *tallies; /* of this rank's clusters */
    size_t count;
} tallier;

static void tally_cluster(work_unit *unit, void *context)
{
    tallier *tallier = context;
    tally tally = {.cluster = unit->cluster};
    const mesh *mesh = &unit->mesh;
    const uint32_t *ends = NULL;
    const float *distances = read_distances(tallier->deviation, unit, &ends);
    for (size_t face = 0; distances && face < mesh->face_count; face++) {
        double most = 0;
        for (size_t corner = 3 * face; corner < 3 * face + 3; corner++)
            most = distances[mesh->corners[corner]] > most ? distances[mesh->corners[corner]] : most;
        for (; tally.count < ends[face]; tally.count++) {
            const double distance = distances[mesh->vertex_count + tally.count];
            tally.sum += distance;
            tally.squares += distance * distance;
            most = distance > most ? distance : most;
        }
        tally.most = most > tally.most ? most : tally.most;
        if (most > tallier->worst_faces.least)
            note_face(&tallier->worst_faces, mesh, unit->cluster, face, most);
    }
    tallier->tallies[tallier->count++] = tally;
}

/* Collective. Sums in cluster order, so that the ranks' shares do not show in the rounding. */
static void sum_tallies(deviation *deviation, const tally *own, size_t count)
{
    task *task = deviation->source->task;
    const uint32_t cluster_count = deviation->source->plan.cluster_count;
    tally *ordered = ARENA_ZEROED(&task->scratch, tally, cluster_count), sum = {0};
    const tally *all = comm_gather(&task->comm, own, count, sizeof *own, &task->scratch, &count);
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

static void ask_lattice(probes *probes, const worst_face *worst_face, uint32_t first)
{
    vertex points[LATTICE_POINTS], *point = points;
    for (int u = 0; u <= LATTICE_STEPS; u++)
        for (int v = 0; u + v <= LATTICE_STEPS; v++)
            *point++ = point_between(worst_face->corners[0], worst_face->corners[1], worst_face->corners[2],
                                     (double)u / LATTICE_STEPS, (double)v / LATTICE_STEPS);
    probes_ask(probes, 0, first, points, NULL, LATTICE_POINTS);
}

/* Collective. Rank 0 asks for the lattices. */
static void examine_worst_faces(deviation *deviation, worst_faces *worst_faces)
{
    task *task = deviation->source->task;
    size_t count = keep_worst(worst_faces->items, worst_faces->count);
    worst_face *all =
        comm_gather(&task->comm, worst_faces->items, count, sizeof *all, &task->scratch, &count);
    if (task_failed(task))
        return;
    count = task->comm.rank == 0 && count ? keep_worst(all, count) : 0;
    probes lattices;
    probes_open(&lattices, deviation->probes.target, &(partition){.rank_of_node = (int[]){0}}, NULL);
    for (uint32_t i = 0; i < count; i++)
        ask_lattice(&lattices, &all[i], i * LATTICE_POINTS);
    if (probes_answer(&lattices) == WHITTLE_OK && count) {
        const float *distances = probes_read(&lattices, 0, count * LATTICE_POINTS);
        for (size_t i = 0; distances && i < count * LATTICE_POINTS; i++)
            deviation->distances.max = fmax(deviation->distances.max, distances[i]);
    }
    comm_max_real(&task->comm, &deviation->distances.max, 1);
    probes_close(&lattices);
}

whittle_status deviation_open(deviation *deviation, const survey *source, const survey *target)
{
    task *task = source->task;
    arena *scratch = &task->scratch;
    const double faces = fmax((double)source->figures.triangles, (double)target->figures.triangles);
    const double density = fmin(fmax(faces / 2, LEAST_SAMPLES), MOST_SAMPLES) / source->figures.area;
    *deviation = (struct deviation){
        .source = source, .target = target, .samples_per_area = isfinite(density) ? density : 0};
    probes_open(&deviation->probes, survey_as_target(target), &source->plan, NULL);
    map_clusters(source->clusters, &(cluster_map){ask_cluster, deviation, .access = CHUNK_KEEP});
    if (probes_answer(&deviation->probes) != WHITTLE_OK)
        return task->error.status;

    const arena_mark outer = arena_save(scratch);
    tallier tallier = {
        deviation, {.least = -1}, .tallies = ARENA_NEW(scratch, tally, chunk_count(source->clusters))};
    map_clusters(source->clusters, &(cluster_map){tally_cluster, &tallier, .access = CHUNK_KEEP});
    sum_tallies(deviation, tallier.tallies, tallier.count);
    examine_worst_faces(deviation, &tallier.worst_faces);
    arena_restore(scratch, outer);
    return task->error.status;
}

void deviation_close(deviation *deviation)
{
    probes_close(&deviation->probes);
}

double largest_deviation(const survey *original, distributed_mesh *result)
{
    task *task = original->task;
    const arena_mark mark = arena_save(&task->scratch);
    survey other;
    double largest = 0;
    survey_mesh(&other, result, &original->clusters->bounds, CHUNK_KEEP);
    for (int way = 0; way < 2 && result->triangles && !task_failed(task); way++) {
        deviation found;
        deviation_open(&found, way ? &other : original, way ? original : &other);
        largest = fmax(largest, found.distances.max);
        deviation_close(&found);
    }
    distributed_close(result);
    arena_restore(&task->scratch, mark);
    return largest;
}
