#include "partition/cells.h"
#include "measure/geometry.h"
#include "mesh/hash.h"
#include "mesh/sort.h"
#include "partition/fetch.h"
#include "store/send_buffer.h"
#include <string.h>

/* The top's sample may be thin, since subtrees get their clusters by weight and need not be even. */
enum { POINTS_PER_SUBTREE = 64, LEAST_TOP_POINTS = 2048 };
enum { MAX_DEPTH = 26 };

/* The rotation of a random quaternion, whose length only scales all three axes alike. */
static void choose_axes(cells *cells, uint32_t seed)
{
    double q[4] = {0.05, 0.04, 0.06, 1};
    for (uint64_t i = 0; i < 4 && seed != CELLS_NEARLY_UPRIGHT; i++)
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

/* Neighbours in a file are mostly neighbours in space, so a run descends as one until a split divides it. */
enum { RUN = 16 };

static inline void include_place(place *lower, place *upper, const place *place)
{
    for (size_t axis = 0; axis < 4; axis++) {
        const double along = place->along[axis];
        lower->along[axis] = lower->along[axis] < along ? lower->along[axis] : along;
        upper->along[axis] = upper->along[axis] > along ? upper->along[axis] : along;
    }
}

static inline size_t common_node(const cell_split *tree, size_t leaves, const place *lower,
                                 const place *upper)
{
    size_t node = 1;
    while (node < leaves) {
        const cell_split split = tree[node];
        if (lower->along[axis_of(split)] >= split.at)
            node = 2 * node + 1;
        else if (upper->along[axis_of(split)] < split.at)
            node = 2 * node;
        else
            break;
    }
    return node;
}

/* Takes `count` places from one node to their leaves, side by side, and adds the leaves' numbers to `first`.
 */
static inline void descend(const cell_split *tree, size_t leaves, size_t node, const place *places,
                           size_t count, size_t first, uint32_t *found)
{
    size_t nodes[RUN];
    for (size_t i = 0; i < count; i++)
        nodes[i] = node;
    for (size_t level = node; level < leaves; level *= 2)
        for (size_t i = 0; i < count; i++)
            nodes[i] = 2 * nodes[i] + (places[i].along[axis_of(tree[nodes[i]])] >= tree[nodes[i]].at);
    for (size_t i = 0; i < count; i++)
        found[i] = (uint32_t)(first + nodes[i] - leaves);
}

/* Before any subtree is fetched, this finds subtrees in place of cells. */
void cells_locate(const cells *cells, const vertex *vertices, size_t count, uint32_t *found)
{
    const struct cells own = *cells; /* which writes to `found` cannot change */
    const size_t subtrees = cells_subtree_count(&own), size = cells_subtree_size(&own);
    for (size_t first = 0; first < count; first += RUN) {
        const size_t length = count - first < RUN ? count - first : RUN;
        place places[RUN];
        for (size_t i = 0; i < RUN; i++)
            places[i] = place_of(&own, &vertices[first + (i < length ? i : 0)]);
        place lower = places[0], upper = places[0];
        for (size_t i = 1; i < RUN; i++)
            include_place(&lower, &upper, &places[i]);
        uint32_t leaves[RUN];
        const size_t node = common_node(own.top, subtrees, &lower, &upper);
        if (node >= subtrees && own.fetched) {
            const cell_split *tree = cells_subtree(&own, node - subtrees)->splits;
            descend(tree, size, common_node(tree, size, &lower, &upper), places, RUN,
                    (node - subtrees) * size, leaves);
        } else {
            descend(own.top, subtrees, node, places, RUN, 0, leaves);
            for (size_t i = 0; own.fetched && i < RUN; i++)
                descend(cells_subtree(&own, leaves[i])->splits, size, 1, &places[i], 1, leaves[i] * size,
                        &leaves[i]);
        }
        for (size_t i = 0; i < length; i++)
            found[first + i] = leaves[i];
    }
}

static bool want_subtrees(const cells *cells, size_t node, const place *lower, const place *upper)
{
    const size_t count = cells_subtree_count(cells);
    if (node >= count) {
        cells->wanted[node - count] = true;
        return cells->fetched[node - count];
    }
    const cell_split split = cells->top[node];
    bool are_here = true;
    if (axis_of(split) == ID_AXIS || lower->along[axis_of(split)] < split.at)
        are_here = want_subtrees(cells, 2 * node, lower, upper);
    if (axis_of(split) == ID_AXIS || upper->along[axis_of(split)] >= split.at)
        are_here &= want_subtrees(cells, 2 * node + 1, lower, upper);
    return are_here;
}

/* Rounding keeps the order of values, so the places of a box's corners bound those of all points in it. */
bool cells_want(const cells *cells, const box *bounds)
{
    place lower = {{INFINITY, INFINITY, INFINITY}}, upper = {{-INFINITY, -INFINITY, -INFINITY}};
    for (int corner = 0; corner < 8; corner++) {
        vertex at = {0};
        for (int axis = 0; axis < 3; axis++)
            at.position[axis] = (corner >> axis & 1 ? bounds->upper : bounds->lower)[axis];
        include_place(&lower, &upper, (place[]){place_of(cells, &at)});
    }
    return !cells->top || want_subtrees(cells, 1, &lower, &upper);
}

void cells_renew_tables(cells *cells, task *task)
{
    if (!cells->top)
        return;
    const uint32_t count = cells_subtree_count(cells);
    const share own = comm_share(&task->comm, count);
    const struct cells earlier = *cells;
    cells->wanted = ARENA_ZEROED(&task->scratch, bool, count);
    cells->fetched = ARENA_ZEROED(&task->scratch, const void *, count);
    for (uint32_t i = 0; earlier.fetched && i < count && !task_failed(task); i++) {
        cells->fetched[i] = earlier.fetched[i];
        cells->wanted[i] = earlier.wanted[i];
    }
    for (uint64_t i = own.begin; i < own.end && !task_failed(task); i++)
        cells->fetched[i] = &cells->own[i - own.begin];
    cells->fetched_count = earlier.fetched ? earlier.fetched_count : (uint32_t)(own.end - own.begin);
}

whittle_status cells_fetch_wanted(cells *cells, task *task)
{
    if (cells->top)
        cells->fetched_count +=
            fetch_blocks(task, cells->fetched, cells->wanted, cells_subtree_count(cells), sizeof(subtree));
    return task->error.status;
}

whittle_status cells_fetch(cells *cells, task *task, const distributed_mesh *near)
{
    cells_renew_tables(cells, task);
    if (cells->top && !near && !task_failed(task))
        memset(cells->wanted, true, cells_subtree_count(cells));
    for (size_t i = 0; near && i < near->box_count && !task_failed(task); i++)
        cells_want(cells, &near->boxes[i]);
    return cells_fetch_wanted(cells, task);
}

/* Collective. Each rank builds its share of the subtrees. */
static void build_subtrees(const cells *cells, task *task, const vertex *points, size_t count)
{
    arena *scratch = &task->scratch;
    const uint32_t subtrees = cells_subtree_count(cells);
    const arena_mark mark = arena_save(scratch);
    send_buffer buffer;
    send_buffer_open_wide(&buffer, task, store_create(task), sizeof(place),
                          (uint64_t)fmin(subtrees, (double)count / 64), scratch);
    uint32_t *found = ARENA_NEW(scratch, uint32_t, count);
    if (!task_failed(task))
        cells_locate(cells, points, count, found);
    for (size_t i = 0; i < count && !task_failed(task); i++)
        *(place *)send_buffer_add(&buffer, comm_share_owner(&task->comm, subtrees, found[i]), found[i]) =
            place_of(cells, &points[i]);
    send_buffer_exchange(&buffer);
    arena_restore(scratch, mark);
    const share own = comm_share(&task->comm, subtrees);
    for (uint64_t i = own.begin; i < own.end && !task_failed(task); i++) {
        const place *places =
            store_read_items(buffer.store, (uint32_t)i, sizeof *places, STORE_CONSUME, scratch, &count);
        grow_tree(cells->own[i - own.begin].splits, cells_subtree_size(cells), places, count, scratch);
        arena_restore(scratch, mark);
    }
    store_destroy(buffer.store);
}

/* Collective. The top is a smaller tree of the same kind, over a thinner sample. A hash thins it, so that the
 * choice is the same wherever a point is held. */
static void build_top(const cells *cells, task *task, const vertex *points, size_t count)
{
    const uint32_t leaves = cells_subtree_count(cells);
    if (leaves == 1)
        return;
    uint64_t total = count;
    comm_sum(&task->comm, &total, 1);
    const double wanted = LEAST_TOP_POINTS + (double)POINTS_PER_SUBTREE * leaves;
    const uint64_t below = (uint64_t)(fmin(1, wanted / (double)(total + 1)) * 0x1p32);
    const arena_mark mark = arena_save(&task->scratch);
    vertex *picked = ARENA_NEW(&task->scratch, vertex, count);
    size_t picked_count = 0;
    for (size_t i = 0; picked && i < count; i++) {
        picked[picked_count] = points[i];
        picked_count += hash_of((place[]){place_of(cells, &points[i])}) >> 32 < below;
    }
    struct cells top = *cells;
    cells_allocate(&top, &task->comm, leaves, &task->scratch);
    build_top(&top, task, picked, picked_count);
    build_subtrees(&top, task, picked, picked_count);
    if (cells_fetch(&top, task, NULL) == WHITTLE_OK) {
        const size_t subtrees = cells_subtree_count(&top);
        memcpy(cells->top, top.top, subtrees * sizeof(cell_split));
        for (size_t i = 0; i < subtrees; i++)
            for (size_t width = 1; width < cells_subtree_size(&top); width *= 2)
                memcpy(cells->top + (subtrees + i) * width, cells_subtree(&top, i)->splits + width,
                       width * sizeof(cell_split));
    }
    arena_restore(&task->scratch, mark);
}

/* Collective. The point of the sample's box that is nearest to zero, so that far meshes keep their digits. */
static void choose_origin(cells *cells, task *task, const vertex *points, size_t count)
{
    box bounds = box_empty();
    for (size_t i = 0; i < count; i++)
        box_include(&bounds, points[i].position);
    comm_bounds(&task->comm, &bounds);
    for (int axis = 0; axis < 3; axis++)
        cells->origin[axis] = bounds.lower[axis] > bounds.upper[axis]
                                  ? 0
                                  : fmin(fmax(0, bounds.lower[axis]), bounds.upper[axis]);
}

void cells_allocate(cells *cells, const comm *comm, uint64_t wanted, arena *arena)
{
    for (cells->depth = 0; cells->depth < MAX_DEPTH && cells_count(cells) < wanted;)
        cells->depth++;
    const share own = comm_share(comm, cells_subtree_count(cells));
    cells->top = ARENA_ZEROED(arena, cell_split, cells_subtree_count(cells));
    cells->own = ARENA_ZEROED(arena, subtree, own.end - own.begin);
    cells->fetched = NULL;
}

whittle_status cells_build(cells *cells, task *task, const vertex *points, size_t count, uint32_t seed,
                           const double *unsplit)
{
    choose_origin(cells, task, points, count);
    choose_axes(cells, seed);
    for (int row = 0; unsplit && row < 3; row++) {
        const double along = dot3(cells->axes[row], unsplit);
        for (int axis = 0; axis < 3; axis++)
            cells->axes[row][axis] -= along * unsplit[axis];
    }
    build_top(cells, task, points, count);
    build_subtrees(cells, task, points, count);
    return task->error.status;
}
