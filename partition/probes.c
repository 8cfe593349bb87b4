#include "partition/probes.h"
#include "measure/geometry.h"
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
    *probes = (struct probes){task,
                              target,
                              askers,
                              reader ? *reader : (probe_reader){0},
                              store_create(task),
                              store_create(task),
                              store_create(task)};
}

void probes_close(probes *probes)
{
    store_destroy(probes->asked);
    store_destroy(probes->answers);
    store_destroy(probes->waiting);
    probes->asked = probes->answers = probes->waiting = NULL;
}

static double size_of(const cluster_outline *outline)
{
    return box_is_empty(&outline->bounds) ? 0 : box_diagonal(&outline->bounds);
}

/* Far from the surface a point's owner says little, and a poor first distance would send it everywhere. False
 * if outlines are missing. */
static bool reassign_strays(const outlines *outlines, const vertex *points, size_t count, uint32_t *owners)
{
    const double *searched = NULL;
    const cluster_outline *owner = NULL, *found = NULL;
    double margin = 0;
    bool is_complete = true;
    for (size_t i = 0; i < count; i++) {
        const double *at = points[i].position;
        if (!owner || owner->cluster != owners[i]) {
            owner = outline_at(outlines, owners[i]);
            margin = owner ? size_of(owner) / 8 : 0;
        }
        is_complete &= owner != NULL;
        if (!owner || box_gap_squared(&owner->bounds, at, at) <= margin * margin)
            continue;
        if (!searched || distance3(searched, at) > size_of(found ? found : owner) / 4) {
            found = outlines_nearest(outlines, at);
            searched = at;
        }
        is_complete &= found != NULL;
        owners[i] = found ? (uint32_t)found->cluster : 0;
    }
    return is_complete;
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

/* Posts a record's probes to clusters, or does nothing and gives false if it lacks cells or outlines. */
typedef bool router(const probe_target *target, store *to, uint64_t bin, const record *record);

static void route_or_wait(probes *probes, router *route, store *to, uint64_t bin, const record *record)
{
    task *task = probes->task;
    const arena_mark mark = arena_save(&task->scratch);
    if (!task_failed(task) && !route(&probes->target, to, bin, record))
        store_put_copy(probes->waiting, task->comm.rank, bin, record->order, record->bytes, record->size);
    arena_restore(&task->scratch, mark);
}

/* Collective. Fetches what the waiting records have asked for, until all are posted, and exchanges them. */
static whittle_status route_waiting(probes *probes, router *route, store *to, cells *cells)
{
    task *task = probes->task;
    for (bool any = true; any;) {
        store *waited = probes->waiting;
        store_seal(waited);
        probes->waiting = store_create(task);
        any = comm_max_of(&task->comm, store_bin_count(waited)) && !task_failed(task);
        if (any && cells_fetch_wanted(cells, task) == WHITTLE_OK)
            outlines_fetch(probes->target.outlines, task);
        for (work_loop at = loop_over(task, (share){0, store_bin_count(waited)}, 1, NO_PROGRESS);
             loop_next(&at);) {
            const uint64_t bin = store_bin(waited, at.index);
            const record_list found = store_read(waited, bin, STORE_CONSUME, &task->scratch);
            for (size_t i = 0; i < found.count; i++)
                route_or_wait(probes, route, to, bin, &found.items[i]);
        }
        store_destroy(waited);
    }
    return store_exchange(task, to);
}

/* A batch has its points, and then their packed normals. */
enum { BATCH_ITEM = sizeof(vertex) + sizeof(uint16_t) };

static bool route_batch(const probe_target *target, store *to, uint64_t bin, const record *batch)
{
    arena *scratch = &target->clusters->task->scratch;
    const size_t count = batch->size / BATCH_ITEM;
    const vertex *points = batch->bytes;
    const uint16_t *normals = (const uint16_t *)(points + count);
    const box bounds = mesh_bounds(&(mesh){.vertices = batch->bytes, .vertex_count = (uint32_t)count});
    uint32_t *owners = ARENA_NEW(scratch, uint32_t, count);
    keyed *order = ARENA_NEW(scratch, keyed, 2 * count);
    if (arena_failed(scratch) || !cells_want(&target->plan->cells, &bounds))
        return false;
    partition_locate(target->plan, points, count, owners);
    if (!reassign_strays(target->outlines, points, count, owners))
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){owners[i], i};
    sort_keyed(order, order + count, count);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && order[end].key == order[begin].key)
            end++;
        probe *room = post(to, target, order[begin].key, bin, batch->order, end - begin);
        for (size_t i = begin; i < end && room; i++) {
            const size_t place = order[i].value;
            const double *at = points[place].position;
            *room++ = (probe){{at[0], at[1], at[2]}, INFINITY, (uint16_t)place, normals[place]};
        }
    }
    return true;
}

void probes_ask(probes *probes, uint32_t asker, uint32_t first, const vertex *points, const float *normals,
                size_t count)
{
    arena *scratch = &probes->task->scratch;
    const arena_mark mark = arena_save(scratch);
    vertex *batch = arena_take(scratch, count, BATCH_ITEM);
    if (!count || arena_failed(scratch))
        return;
    memcpy(batch, points, count * sizeof *points);
    for (size_t i = 0; i < count; i++)
        ((uint16_t *)(batch + count))[i] = pack_normal(normals ? normals + 3 * i : (const float[3]){0});
    const uint64_t bin = (uint64_t)asker << BATCH_BITS | first / PROBE_BATCH % (1u << BATCH_BITS);
    route_or_wait(probes, route_batch, probes->asked, bin, &(record){first, count * BATCH_ITEM, batch});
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

static bool route_onward(const probe_target *target, store *onward, uint64_t bin, const record *record)
{
    const probe *items = record->bytes;
    const size_t count = record->size / sizeof *items;
    probe *picked = ARENA_NEW(&target->clusters->task->scratch, probe, count);
    box bounds = box_empty();
    double reach = 0;
    for (size_t i = 0; i < count; i++) {
        box_include(&bounds, items[i].position);
        reach = items[i].distance > reach ? items[i].distance : reach;
    }
    if (!picked || !outlines_want(target->outlines, &bounds, reach))
        return false;
    for (const cluster_outline *other = NULL;
         (other = outlines_next_near(target->outlines, &bounds, reach, other));) {
        size_t near = 0;
        for (size_t i = 0; i < count && other->cluster != bin >> CLUSTER_SHIFT; i++)
            if (box_gap_squared(&other->bounds, items[i].position, items[i].position) <
                (double)items[i].distance * items[i].distance)
                picked[near++] = items[i];
        probe *room = near ? post(onward, target, other->cluster, bin, record->order, near) : NULL;
        if (room)
            memcpy(room, picked, near * sizeof *picked);
    }
    return true;
}

static void pass_on(probes *probes, store *onward, uint64_t bin, record record)
{
    probe *items = record.bytes;
    size_t count = 0;
    for (size_t i = 0; i < record.size / sizeof *items; i++)
        if (items[i].distance > 0)
            items[count++] = items[i];
    record.size = count * sizeof *items;
    if (count)
        route_or_wait(probes, route_onward, onward, bin, &record);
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
                pass_on(probes, onward, bin, *record);
        }
        arena_restore(scratch, mark);
    }
    arena_restore(scratch, outer);
}

whittle_status probes_answer(probes *probes)
{
    task *task = probes->task;
    const arena_mark mark = arena_save(&task->scratch);
    const probe_target given = probes->target;
    partition plan = *given.plan;
    outlines outlines = *given.outlines;
    cells_renew_tables(&plan.cells, task);
    outlines_renew_tables(&outlines, &task->scratch);
    probes->target = (probe_target){&plan, given.clusters, &outlines};
    store *onward = store_create(task);
    if (route_waiting(probes, route_batch, probes->asked, &plan.cells) == WHITTLE_OK)
        answer_bins(probes, probes->asked, onward);
    if (route_waiting(probes, route_onward, onward, &plan.cells) == WHITTLE_OK)
        answer_bins(probes, onward, NULL);
    store_destroy(onward);
    probes->target = given;
    arena_restore(&task->scratch, mark);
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
