#include "partition/probes.h"
#include "mesh/sort.h"
#include <string.h>

typedef struct probe {
    double position[3];
    float distance;  /* the least so far */
    uint16_t place;  /* in its batch, whose first number is the record's order */
    uint16_t normal; /* five bits for each axis, which is enough to tell front from back */
} probe;

/* A record has answers, and then as many descriptions. Its order is the cluster, which settles ties. */
typedef struct answer {
    uint32_t number;
    float distance;
} answer;

/* A bin is a target cluster, an asker and a batch, so that none is large and a cluster's are in a row. */
enum { BATCH_BITS = 12, CLUSTER_SHIFT = 40 };
#define ASKER_AND_BATCH (((uint64_t)1 << CLUSTER_SHIFT) - 1)

void probes_open(probes *probes, probe_target target, const partition *askers, const probe_reader *reader)
{
    task *task = target.clusters->task;
    *probes = (struct probes){
        task, target, askers, reader ? *reader : (probe_reader){0}, store_create(task), store_create(task)};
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

static uint32_t nearest_landmark(const probe_target *target, const double point[3])
{
    uint32_t nearest = NO_INDEX;
    double least = INFINITY;
    for (uint32_t cluster = 0; cluster < target->plan->cluster_count; cluster++) {
        const double squared = distance_squared(target->outlines[cluster].landmark, point);
        if ((squared < least || nearest == NO_INDEX) && size_squared(&target->outlines[cluster]) >= 0) {
            least = squared;
            nearest = cluster;
        }
    }
    return nearest;
}

/* Far from the surface a point's owner says little, and a poor first distance would send it everywhere. */
static void reassign_strays(const probe_target *target, const vertex *points, size_t count, uint32_t *owners)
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

static void *post(store *store, const probe_target *target, uint64_t cluster, uint64_t bin, uint64_t first,
                  size_t count)
{
    return store_put(store, partition_rank(target->plan, cluster),
                     cluster << CLUSTER_SHIFT | (bin & ASKER_AND_BATCH), first, count * sizeof(probe));
}

enum { NORMAL_BITS = 5, NORMAL_STEPS = 15 };

static uint16_t pack_normal(const float normal[3])
{
    unsigned bits = 0;
    for (int axis = 0; axis < 3; axis++)
        bits |= (unsigned)(NORMAL_STEPS * normal[axis] + (NORMAL_STEPS + 0.5f)) << NORMAL_BITS * axis;
    return (uint16_t)bits;
}

static void unpack_normal(uint16_t bits, float normal[3])
{
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = (float)((bits >> NORMAL_BITS * axis) % (1 << NORMAL_BITS) - NORMAL_STEPS);
}

void probes_ask(probes *probes, uint32_t asker, uint32_t first, const vertex *points, const float *normals,
                size_t count)
{
    const probe_target *target = &probes->target;
    arena *scratch = &target->clusters->task->scratch;
    const arena_mark mark = arena_save(scratch);
    uint32_t *owners = ARENA_NEW(scratch, uint32_t, count);
    keyed *order = ARENA_NEW(scratch, keyed, 2 * count);
    if (arena_failed(scratch))
        return;
    partition_locate(target->plan, points, count, owners);
    reassign_strays(target, points, count, owners);
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){owners[i], i};
    sort_keyed(order, order + count, count);
    const uint64_t bin = (uint64_t)asker << BATCH_BITS | first / PROBE_BATCH % (1u << BATCH_BITS);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && order[end].key == order[begin].key)
            end++;
        probe *room = post(probes->asked, target, order[begin].key, bin, first, end - begin);
        for (size_t i = begin; i < end && room; i++) {
            const size_t place = order[i].value;
            const double *at = points[place].position;
            *room++ = (probe){{at[0], at[1], at[2]},
                              INFINITY,
                              (uint16_t)place,
                              pack_normal(normals ? normals + 3 * place : (const float[3]){0})};
        }
    }
    arena_restore(scratch, mark);
}

/* A hit for each probe, with no face unless it is nearer than the probe's distance. NULL on failure. */
static nearest_hit *search(const probes *probes, const nearest_index *index, const probe *items, size_t count)
{
    arena *scratch = &probes->task->scratch;
    const double penalty = probes->reader.penalty;
    nearest_hit *hits = ARENA_NEW(scratch, nearest_hit, count);
    float *normals = penalty > 0 ? ARENA_NEW(scratch, float, 3 * count) : NULL;
    if (arena_failed(scratch))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        hits[i].distance = items[i].distance;
        if (normals)
            unpack_normal(items[i].normal, normals + 3 * i);
    }
    nearest_improve(index, items->position, sizeof *items, count, normals, penalty, hits);
    return hits;
}

static bool is_settled(const probe_reader *reader, const mesh *surface, const nearest_hit *hit)
{
    const local_index *corners = surface->corners + 3 * (size_t)hit->face;
    const vertex *vertices = surface->vertices;
    return hit->distance < reader->enough &&
           !((vertices[corners[0]].tag | vertices[corners[1]].tag | vertices[corners[2]].tag) &
             VERTEX_LOCKED);
}

/* Lowers the distances of a record's probes, and tells the asker of those that fell. */
static void measure(probes *probes, const mesh *surface, const nearest_index *index, uint64_t bin,
                    const record *record)
{
    probe *items = record->bytes;
    const size_t count = record->size / sizeof *items;
    answer *answers = ARENA_NEW(&probes->task->scratch, answer, count);
    nearest_hit *hits = search(probes, index, items, count);
    size_t fallen = 0;
    for (size_t i = 0; hits && i < count; i++) {
        if (hits[i].face == NO_INDEX)
            continue;
        items[i].distance = is_settled(&probes->reader, surface, &hits[i]) ? 0 : hits[i].distance;
        answers[fallen] = (answer){(uint32_t)record->order + items[i].place, hits[i].distance};
        hits[fallen++] = hits[i];
    }
    const probe_reader *reader = &probes->reader;
    const uint32_t asker = (uint32_t)((bin & ASKER_AND_BATCH) >> BATCH_BITS);
    answer *room = fallen ? store_put(probes->answers, partition_rank(probes->askers, asker), asker,
                                      bin >> CLUSTER_SHIFT, fallen * (sizeof *answers + reader->size))
                          : NULL;
    if (room)
        memcpy(room, answers, fallen * sizeof *answers);
    if (room && reader->describe)
        reader->describe(reader->context, asker, surface, hits, fallen, room + fallen);
}

static void pass_on(const probe_target *target, store *onward, uint64_t bin, const record *record)
{
    probe *items = record->bytes;
    size_t count = 0;
    for (size_t i = 0; i < record->size / sizeof *items; i++)
        if (items[i].distance > 0)
            items[count++] = items[i];
    probe *picked = ARENA_NEW(&target->clusters->task->scratch, probe, count);
    box bounds = box_empty();
    double reach = 0;
    for (size_t i = 0; i < count; i++) {
        box_include(&bounds, items[i].position);
        reach = items[i].distance > reach ? items[i].distance : reach;
    }
    for (uint32_t cluster = 0; cluster < target->plan->cluster_count && picked && count; cluster++) {
        const box other = target->outlines[cluster].bounds;
        if (cluster == bin >> CLUSTER_SHIFT ||
            !(gap_squared(&other, bounds.lower, bounds.upper) < reach * reach))
            continue;
        size_t near = 0;
        for (size_t i = 0; i < count; i++)
            if (gap_squared(&other, items[i].position, items[i].position) <
                (double)items[i].distance * items[i].distance)
                picked[near++] = items[i];
        probe *room = near ? post(onward, target, cluster, bin, record->order, near) : NULL;
        if (room)
            memcpy(room, picked, near * sizeof *picked);
    }
}

/* Answers this rank's bins of `asked`, and passes their probes on unless `onward` is NULL. */
static void answer_bins(probes *probes, store *asked, store *onward)
{
    const probe_target *target = &probes->target;
    arena *scratch = &target->clusters->task->scratch;
    const arena_mark outer = arena_save(scratch);
    const size_t count = store_bin_count(asked);
    mesh surface;
    nearest_index index;
    for (size_t i = 0; i < count && progress_step(target->clusters->task, onward ? i : count + i, 2 * count);
         i++) {
        const uint64_t bin = store_bin(asked, i), cluster = bin >> CLUSTER_SHIFT;
        if (!i || cluster != store_bin(asked, i - 1) >> CLUSTER_SHIFT) {
            arena_restore(scratch, outer);
            if (!chunk_read(target->clusters, cluster_order(cluster), CHUNK_KEEP, &surface) ||
                !nearest_build(&index, &surface, scratch))
                break;
        }
        const arena_mark mark = arena_save(scratch);
        const record_list found = store_read(asked, bin, STORE_CONSUME, scratch);
        for (const record *record = found.items; found.count && record < found.items + found.count;
             record++) {
            measure(probes, &surface, &index, bin, record);
            if (onward)
                pass_on(target, onward, bin, record);
        }
        arena_restore(scratch, mark);
    }
    arena_restore(scratch, outer);
}

whittle_status probes_answer(probes *probes)
{
    task *task = probes->task;
    store *onward = store_create(task);
    if (store_exchange(task, probes->asked) == WHITTLE_OK)
        answer_bins(probes, probes->asked, onward);
    if (store_exchange(task, onward) == WHITTLE_OK)
        answer_bins(probes, onward, NULL);
    store_destroy(onward);
    return store_exchange(task, probes->answers);
}

/* Keeps the nearest answer to each point. `descriptions` may be NULL. */
static float *read_nearest(const probes *probes, uint32_t asker, size_t count, char *descriptions)
{
    arena *scratch = &probes->task->scratch;
    float *distances = ARENA_NEW(scratch, float, count);
    if (arena_failed(scratch))
        return NULL;
    for (size_t i = 0; i < count; i++)
        distances[i] = INFINITY;
    const arena_mark mark = arena_save(scratch);
    const size_t size = probes->reader.size;
    const record_list found = store_read(probes->answers, asker, STORE_KEEP, scratch);
    for (size_t i = 0; i < found.count; i++) {
        const answer *answers = found.items[i].bytes;
        const size_t answer_count = found.items[i].size / (sizeof *answers + size);
        for (size_t at = 0; at < answer_count; at++) {
            const size_t number = answers[at].number;
            if (!(answers[at].distance < distances[number]))
                continue;
            distances[number] = answers[at].distance;
            if (descriptions)
                memcpy(descriptions + number * size, (const char *)(answers + answer_count) + at * size,
                       size);
        }
    }
    arena_restore(scratch, mark);
    return arena_failed(scratch) ? NULL : distances;
}

float *probes_read(const probes *probes, uint32_t asker, size_t count)
{
    return read_nearest(probes, asker, count, NULL);
}

void *probes_read_descriptions(const probes *probes, uint32_t asker, size_t count)
{
    char *descriptions = arena_take_zeroed(&probes->task->scratch, count, probes->reader.size);
    return read_nearest(probes, asker, count, descriptions) ? descriptions : NULL;
}
