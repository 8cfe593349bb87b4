#include "compare/probes.h"
#include "measure/nearest.h"
#include "mesh/sort.h"
#include <string.h>

typedef struct probe {
    double position[3];
    uint32_t number;
    float distance; /* the least so far */
} probe;

typedef struct answer {
    uint32_t number;
    float distance;
} answer;

/* A bin is a target cluster, an asker and a batch, so that none is large and a cluster's are in a row. */
enum { BATCH_BITS = 12, CLUSTER_SHIFT = 40 };
#define ASKER_AND_BATCH (((uint64_t)1 << CLUSTER_SHIFT) - 1)

void probes_open(probes *probes, const survey *target, const partition *askers)
{
    *probes = (struct probes){target, askers, store_create(target->task), store_create(target->task)};
}

void probes_close(probes *probes)
{
    store_destroy(probes->asked);
    store_destroy(probes->answers);
    probes->asked = probes->answers = NULL;
}

/* Between a box and the box from `lower` to `upper`; infinite if the first is empty. */
static double gap_squared(const box *bounds, const double lower[3], const double upper[3])
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double below = bounds->lower[axis] - upper[axis], above = lower[axis] - bounds->upper[axis];
        const double either = below > above ? below : above, gap = (either + fabs(either)) / 2;
        sum += gap * gap;
    }
    return sum;
}

static double distance_squared(const double a[3], const double b[3])
{
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
}

static double size_squared(const cluster_outline *outline)
{
    const box *bounds = &outline->bounds;
    return bounds->lower[0] <= bounds->upper[0] ? distance_squared(bounds->lower, bounds->upper) : -1;
}

static uint32_t nearest_landmark(const survey *target, const double point[3])
{
    uint32_t nearest = NO_INDEX;
    double least = INFINITY;
    for (uint32_t cluster = 0; cluster < target->plan.cluster_count; cluster++) {
        const double squared = distance_squared(target->outlines[cluster].landmark, point);
        if ((squared < least || nearest == NO_INDEX) && size_squared(&target->outlines[cluster]) >= 0) {
            least = squared;
            nearest = cluster;
        }
    }
    return nearest;
}

/* Far from the surface a point's owner says little, and a poor first distance would send it everywhere. */
static void reassign_strays(const survey *target, const vertex *points, size_t count, uint32_t *owners)
{
    const double *searched = NULL;
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const double *at = points[i].position;
        const cluster_outline *owner = &target->outlines[owners[i]];
        if (gap_squared(&owner->bounds, at, at) <= size_squared(owner) / 64)
            continue;
        if (!searched || distance_squared(searched, at) > size_squared(&target->outlines[found]) / 16) {
            found = nearest_landmark(target, at);
            searched = at;
        }
        owners[i] = found;
    }
}

static void *post(store *store, const survey *target, uint64_t cluster, uint64_t bin, size_t count)
{
    return store_put(store, partition_rank(&target->plan, cluster), cluster << CLUSTER_SHIFT | (bin & ASKER_AND_BATCH),
                     0, count * sizeof(probe));
}

void probes_ask(probes *probes, uint32_t asker, uint32_t first, const vertex *points, size_t count)
{
    const survey *target = probes->target;
    arena *scratch = &target->task->scratch;
    const arena_mark mark = arena_save(scratch);
    uint32_t *owners = ARENA_NEW(scratch, uint32_t, count);
    keyed *order = ARENA_NEW(scratch, keyed, 2 * count);
    if (arena_failed(scratch))
        return;
    partition_locate(&target->plan, points, count, owners);
    reassign_strays(target, points, count, owners);
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){owners[i], i};
    sort_keyed(order, order + count, count);
    const uint64_t bin = (uint64_t)asker << BATCH_BITS | first / PROBE_BATCH % (1u << BATCH_BITS);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && order[end].key == order[begin].key)
            end++;
        probe *room = post(probes->asked, target, order[begin].key, bin, end - begin);
        for (size_t i = begin; i < end && room; i++) {
            const double *at = points[order[i].value].position;
            *room++ = (probe){{at[0], at[1], at[2]}, first + (uint32_t)order[i].value, INFINITY};
        }
    }
    arena_restore(scratch, mark);
}

/* Lowers the probes' distances, and tells the asker of those that fell. */
static void measure(probes *probes, const nearest_index *index, uint64_t bin, probe *items, size_t count)
{
    arena *scratch = &probes->target->task->scratch;
    float *distances = ARENA_NEW(scratch, float, count);
    answer *answers = ARENA_NEW(scratch, answer, count);
    if (arena_failed(scratch))
        return;
    for (size_t i = 0; i < count; i++)
        distances[i] = items[i].distance;
    nearest_lower(index, items->position, sizeof *items, count, distances);
    size_t fallen = 0;
    for (size_t i = 0; i < count; i++) {
        answers[fallen] = (answer){items[i].number, distances[i]};
        fallen += distances[i] < items[i].distance;
        items[i].distance = distances[i];
    }
    const uint64_t asker = (bin & ASKER_AND_BATCH) >> BATCH_BITS;
    if (fallen)
        store_put_copy(probes->answers, partition_rank(probes->askers, asker), asker, 0, answers,
                       fallen * sizeof *answers);
}

static void pass_on(const survey *target, store *onward, uint64_t bin, const probe *items, size_t count)
{
    probe *picked = ARENA_NEW(&target->task->scratch, probe, count);
    box bounds = box_empty();
    double reach = 0;
    for (size_t i = 0; i < count; i++) {
        box_include(&bounds, items[i].position);
        reach = items[i].distance > reach ? items[i].distance : reach;
    }
    for (uint32_t cluster = 0; cluster < target->plan.cluster_count && picked; cluster++) {
        const box other = target->outlines[cluster].bounds;
        if (cluster == bin >> CLUSTER_SHIFT ||
            !(gap_squared(&other, bounds.lower, bounds.upper) < reach * reach))
            continue;
        size_t near = 0;
        for (size_t i = 0; i < count; i++)
            if (gap_squared(&other, items[i].position, items[i].position) <
                (double)items[i].distance * items[i].distance)
                picked[near++] = items[i];
        probe *room = near ? post(onward, target, cluster, bin, near) : NULL;
        if (room)
            memcpy(room, picked, near * sizeof *picked);
    }
}

/* Answers this rank's bins of `asked`, and passes their probes on unless `onward` is NULL. */
static void answer_bins(probes *probes, store *asked, store *onward)
{
    const survey *target = probes->target;
    arena *scratch = &target->task->scratch;
    const arena_mark outer = arena_save(scratch);
    const size_t count = store_bin_count(asked);
    nearest_index index;
    for (size_t i = 0; i < count && progress_step(target->task, onward ? i : count + i, 2 * count); i++) {
        const uint64_t bin = store_bin(asked, i), cluster = bin >> CLUSTER_SHIFT;
        if (!i || cluster != store_bin(asked, i - 1) >> CLUSTER_SHIFT) {
            mesh surface;
            arena_restore(scratch, outer);
            if (!chunk_read(target->clusters, cluster_order(cluster), CHUNK_KEEP, &surface) ||
                !nearest_build(&index, &surface, scratch))
                break;
        }
        const arena_mark mark = arena_save(scratch);
        const record_list found = store_read(asked, bin, STORE_CONSUME, scratch);
        for (const record *record = found.items; found.count && record < found.items + found.count;
             record++) {
            measure(probes, &index, bin, record->bytes, record->size / sizeof(probe));
            if (onward)
                pass_on(target, onward, bin, record->bytes, record->size / sizeof(probe));
        }
        arena_restore(scratch, mark);
    }
    arena_restore(scratch, outer);
}

whittle_status probes_answer(probes *probes)
{
    task *task = probes->target->task;
    store *onward = store_create(task);
    if (store_exchange(task, probes->asked) == WHITTLE_OK)
        answer_bins(probes, probes->asked, onward);
    if (store_exchange(task, onward) == WHITTLE_OK)
        answer_bins(probes, onward, NULL);
    store_destroy(onward);
    return store_exchange(task, probes->answers);
}

float *probes_read(const probes *probes, uint32_t asker, size_t count)
{
    arena *scratch = &probes->target->task->scratch;
    float *distances = ARENA_NEW(scratch, float, count);
    if (!distances)
        return NULL;
    for (size_t i = 0; i < count; i++)
        distances[i] = INFINITY;
    const arena_mark mark = arena_save(scratch);
    const record_list found = store_read(probes->answers, asker, STORE_KEEP, scratch);
    for (size_t i = 0; i < found.count; i++) {
        const answer *answers = found.items[i].bytes;
        for (size_t at = 0; at < found.items[i].size / sizeof *answers; at++) {
            float *least = &distances[answers[at].number];
            *least = answers[at].distance < *least ? answers[at].distance : *least;
        }
    }
    arena_restore(scratch, mark);
    return arena_failed(scratch) ? NULL : distances;
}
