#include "partition/cells.h"
#include "mesh/hash.h"
#include "mesh/sort.h"
#include "store/send_buffer.h"
#include <string.h>

enum { POINTS_PER_SUBTREE = 64, LEAST_TOP_POINTS = 2048, MAX_DEPTH = 26, ID_AXIS = 3 };

typedef struct place {
    double along[4];
} place;

static inline place place_of(const cells *cells, const vertex *vertex)
{
    const double x = vertex->position[0] - cells->origin[0], y = vertex->position[1] - cells->origin[1],
                 z = vertex->position[2] - cells->origin[2];
    place place = {.along[ID_AXIS] = (double)(int64_t)vertex_id(vertex)};
    for (int axis = 0; axis < 3; axis++)
        place.along[axis] = cells->axes[axis][0] * x + cells->axes[axis][1] * y + cells->axes[axis][2] * z;
    return place;
}

static inline uint64_t axis_of(cell_split split)
{
    return split.bits % 4;
}

/* The rotation of a random quaternion, whose length only scales all three axes alike. */
static void choose_axes(cells *cells, uint32_t seed)
{
    double q[4];
    for (uint64_t i = 0; i < 4; i++)
        q[i] = (double)(hash_mix(4 * (uint64_t)seed + i + 1) >> 44) / (1 << 20) - 0.5;
    for (int row = 0; row < 3; row++) {
        const int next = (row + 1) % 3, last = (row + 2) % 3;
        cells->axes[row][row] = q[3] * q[3] + q[row] * q[row] - q[next] * q[next] - q[last] * q[last];
        cells->axes[row][next] = 2 * (q[row] * q[next] - q[last] * q[3]);
        cells->axes[row][last] = 2 * (q[row] * q[last] + q[next] * q[3]);
    }
}

static uint64_t hash_of(const place *point)
{
    return hash_mix(welded_id(point->along) + (uint64_t)point->along[ID_AXIS]);
}

/* The hub of a huge fan is in every sampled face; counted each time, it would draw the splits to itself. */
static place *distinct_points(const place *points, size_t *count, arena *arena)
{
    place *distinct = ARENA_NEW(arena, place, *count);
    keyed *order = ARENA_NEW(arena, keyed, 2 * *count);
    if (arena_failed(arena))
        return NULL;
    for (size_t i = 0; i < *count; i++)
        order[i] = (keyed){hash_of(&points[i]), i};
    sort_keyed(order, order + *count, *count);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (i == 0 || order[i].key != order[i - 1].key)
            distinct[kept++] = points[order[i].value];
    *count = kept;
    return distinct;
}

/* Moves the points below `at` to the front and counts them. */
static size_t move_below(place *points, size_t count, uint64_t axis, double at)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        const place point = points[i];
        points[i] = points[below];
        points[below] = point;
        below += point.along[axis] < at;
    }
    return below;
}

/* Quickselect, without branches in its loops. */
static double median(const place *points, size_t count, uint64_t axis, double *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = points[i].along[axis];
    for (size_t wanted = count / 2; count > 1;) {
        const double pivot = values[hash_mix(count) % count];
        size_t below = 0;
        for (size_t i = 0; i < count; i++) {
            const double value = values[i];
            values[i] = values[below];
            values[below] = value;
            below += value < pivot;
        }
        if (wanted < below) {
            count = below;
            continue;
        }
        size_t above = below;
        for (size_t i = below; i < count; i++) {
            const double value = values[i];
            values[above] = value;
            above += value > pivot;
        }
        const size_t not_above = count - (above - below);
        if (wanted < not_above)
            return pivot;
        values += below;
        wanted -= not_above;
        count = above - below;
    }
    return values[0];
}

static uint64_t widest_axis(const place *points, size_t count)
{
    box bounds = box_empty();
    for (size_t i = 0; i < count; i++)
        box_include(&bounds, points[i].along);
    uint64_t widest = 0;
    for (uint64_t axis = 1; axis < 3; axis++)
        if (bounds.upper[axis] - bounds.lower[axis] > bounds.upper[widest] - bounds.lower[widest])
            widest = axis;
    return widest;
}

static cell_split split_at_median(place *points, size_t count, uint64_t axis, double *values, size_t *below)
{
    cell_split split = {.at = median(points, count, axis, values) + 0.0};
    split.bits += axis - axis_of(split);
    *below = move_below(points, count, axis, split.at);
    return split;
}

/* Fills a complete tree with `leaves` leaves, from `node` down. */
static void split_cell(cell_split *splits, size_t leaves, size_t node, place *points, size_t count,
                       double *values)
{
    if (node >= leaves || count < 2)
        return;
    size_t below = 0;
    splits[node] = split_at_median(points, count, widest_axis(points, count), values, &below);
    if (4 * below < count - 1 || 4 * (count - below) < count - 1)
        splits[node] = split_at_median(points, count, ID_AXIS, values, &below);
    split_cell(splits, leaves, 2 * node, points, below, values);
    split_cell(splits, leaves, 2 * node + 1, points + below, count - below, values);
}

static void grow_tree(cell_split *splits, size_t leaves, const place *points, size_t count, arena *scratch)
{
    place *distinct = distinct_points(points, &count, scratch);
    double *values = ARENA_NEW(scratch, double, count);
    if (!arena_failed(scratch))
        split_cell(splits, leaves, 1, distinct, count, values);
}

/* Collective. The tree's first levels, which every rank builds from a thinner sample. A hash thins it, so
 * that the choice is the same wherever a point is held. */
static void build_top(const cells *top, task *task, const vertex *points, size_t count,
                      uint64_t wanted_points)
{
    uint64_t total = count;
    comm_sum(&task->comm, &total, 1);
    const uint64_t below = (uint64_t)(fmin(1, (double)wanted_points / (double)(total + 1)) * 0x1p32);
    place *picked = ARENA_NEW(&task->scratch, place, count);
    size_t picked_count = 0;
    for (size_t i = 0; picked && i < count; i++) {
        picked[picked_count] = place_of(top, &points[i]);
        picked_count += hash_of(&picked[picked_count]) >> 32 < below;
    }
    picked = comm_gather(&task->comm, picked, picked_count, sizeof *picked, &task->scratch, &picked_count);
    const moment start = moment_now();
    if (picked)
        grow_tree(top->splits, cells_count(top), picked, picked_count, &task->scratch);
    add_time_since(&task->progress.serial, start);
}

/* Collective. */
static whittle_status send_to_subtrees(const cells *top, task *task, const vertex *points, size_t count,
                                       store *subtrees)
{
    send_buffer buffer;
    send_buffer_open_wide(&buffer, task, subtrees, sizeof(place), cells_count(top), &task->scratch);
    uint32_t *owners = ARENA_NEW(&task->scratch, uint32_t, count);
    if (!task_failed(task))
        cells_locate(top, points, count, owners);
    for (size_t i = 0; i < count && !task_failed(task); i++)
        *(place *)send_buffer_add(&buffer, comm_share_owner(&task->comm, cells_count(top), owners[i]),
                                  owners[i]) = place_of(top, &points[i]);
    return send_buffer_exchange(&buffer);
}

/* Collective. Each rank builds its share of the subtrees' subtrees, and all get them. */
static void build_subtrees(const cells *cells, task *task, store *points)
{
    arena *scratch = &task->scratch;
    const size_t subtrees = cells_subtree_count(cells);
    const share own = comm_share(&task->comm, subtrees);
    cell_split(*trees)[CELLS_PER_SUBTREE] = arena_take_zeroed(scratch, own.end - own.begin, sizeof *trees);
    const arena_mark mark = arena_save(scratch);
    for (uint64_t subtree = own.begin; subtree < own.end && !task_failed(task); subtree++) {
        size_t count = 0;
        const place *found =
            store_read_items(points, (uint32_t)subtree, sizeof *found, STORE_CONSUME, scratch, &count);
        grow_tree(trees[subtree - own.begin], CELLS_PER_SUBTREE, found, count, scratch);
        arena_restore(scratch, mark);
    }
    size_t count = 0;
    trees = comm_gather(&task->comm, trees, own.end - own.begin, sizeof *trees, scratch, &count);
    const moment start = moment_now();
    for (size_t subtree = 0; trees && subtree < subtrees; subtree++)
        for (size_t width = 1; width < CELLS_PER_SUBTREE; width *= 2)
            memcpy(cells->splits + (subtrees + subtree) * width, trees[subtree] + width,
                   width * sizeof(cell_split));
    add_time_since(&task->progress.serial, start);
}

static uint32_t depth_for(uint64_t leaves)
{
    uint32_t depth = 0;
    while (depth < MAX_DEPTH && 1u << depth < leaves)
        depth++;
    return depth;
}

uint32_t cells_rounded(uint64_t wanted)
{
    return 1u << depth_for(wanted);
}

/* Collective. The point of the sample's box that is nearest to zero, so that far meshes keep their digits. */
static void choose_origin(cells *cells, task *task, const vertex *points, size_t count)
{
    box bounds = box_empty();
    for (size_t i = 0; i < count; i++)
        box_include(&bounds, points[i].position);
    comm_bounds(&task->comm, &bounds);
    for (int axis = 0; axis < 3 && bounds.lower[axis] <= bounds.upper[axis]; axis++)
        cells->origin[axis] = fmin(fmax(0, bounds.lower[axis]), bounds.upper[axis]);
}

void cells_allocate(cells *cells, uint64_t wanted, arena *arena)
{
    *cells = (struct cells){.depth = depth_for(wanted)};
    cells->splits = ARENA_ZEROED(arena, cell_split, cells_count(cells));
}

whittle_status cells_build(cells *cells, task *task, const vertex *points, size_t count, uint32_t seed)
{
    choose_origin(cells, task, points, count);
    choose_axes(cells, seed);
    const arena_mark mark = arena_save(&task->scratch);
    const uint32_t subtrees = cells_subtree_count(cells);
    if (subtrees == 1) {
        build_top(cells, task, points, count, UINT64_MAX);
    } else {
        struct cells top = *cells;
        top.depth = depth_for(subtrees);
        build_top(&top, task, points, count, LEAST_TOP_POINTS + (uint64_t)POINTS_PER_SUBTREE * subtrees);
        arena_restore(&task->scratch, mark);
        store *by_subtree = store_create(task);
        if (send_to_subtrees(&top, task, points, count, by_subtree) == WHITTLE_OK)
            build_subtrees(cells, task, by_subtree);
        store_destroy(by_subtree);
    }
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

/* Neighbours in a file are mostly neighbours in space, so a run descends as one until a split divides it. */
enum { RUN = 16 };

static size_t common_node(const cells *cells, const place places[RUN])
{
    place lower = places[0], upper = places[0];
    for (size_t i = 1; i < RUN; i++) {
        for (size_t axis = 0; axis < 4; axis++) {
            const double along = places[i].along[axis];
            lower.along[axis] = lower.along[axis] < along ? lower.along[axis] : along;
            upper.along[axis] = upper.along[axis] > along ? upper.along[axis] : along;
        }
    }
    size_t node = 1;
    while (node < cells_count(cells)) {
        const cell_split split = cells->splits[node];
        if (lower.along[axis_of(split)] >= split.at)
            node = 2 * node + 1;
        else if (upper.along[axis_of(split)] < split.at)
            node = 2 * node;
        else
            break;
    }
    return node;
}

void cells_locate(const cells *cells, const vertex *vertices, size_t count, uint32_t *found)
{
    const struct cells own = *cells; /* which writes to `found` cannot change */
    const cell_split *splits = own.splits;
    const size_t leaves = cells_count(&own);
    for (size_t first = 0; first < count; first += RUN) {
        const size_t length = count - first < RUN ? count - first : RUN;
        place places[RUN];
        for (size_t i = 0; i < RUN; i++)
            places[i] = place_of(&own, &vertices[first + (i < length ? i : 0)]);
        size_t nodes[RUN];
        const size_t common = common_node(&own, places);
        for (size_t i = 0; i < RUN; i++)
            nodes[i] = common;
        for (size_t level = common; level < leaves; level *= 2)
            for (size_t i = 0; i < RUN; i++)
                nodes[i] = 2 * nodes[i] + (places[i].along[axis_of(splits[nodes[i]])] >= splits[nodes[i]].at);
        for (size_t i = 0; i < length; i++)
            found[first + i] = (uint32_t)(nodes[i] - leaves);
    }
}
