#include "partition/cells.h"
#include "mesh/hash.h"
#include "mesh/sort.h"

enum { POINTS_PER_CELL = 8, MAX_DEPTH = 26, ID_AXIS = 3 };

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

/* Thins the sample by a hash of the id, so that the choice is the same wherever a vertex is held. */
static size_t pick_points(const cells *cells, piece_set *set, uint32_t seed, place *points, size_t room)
{
    const double corners = 3.0 * (double)set->triangles / FACES_PER_SAMPLE;
    const double share = fmin(1, POINTS_PER_CELL * (double)cells_count(cells) / corners);
    const uint64_t below = (uint64_t)(share * 0x1p32);
    arena *scratch = &set->team->scratch;
    size_t count = 0;
    for (size_t piece = 0; piece < pieces_count(set); piece++) {
        const arena_mark mark = arena_save(scratch);
        mesh sample;
        if (!pieces_read_sample(set, piece, scratch, &sample))
            return 0;
        for (local_index v = 0; v < sample.vertex_count; v++)
            if (hash_mix(vertex_id(&sample.vertices[v]) + seed) >> 32 < below && count++ < room)
                points[count - 1] = place_of(cells, &sample.vertices[v]);
        arena_restore(scratch, mark);
    }
    return count;
}

/* The hub of a huge fan is in every sampled face; counted each time, it would draw the splits to itself. */
static place *distinct_points(const place *points, size_t *count, arena *arena)
{
    place *distinct = ARENA_NEW(arena, place, *count);
    keyed *order = ARENA_NEW(arena, keyed, 2 * *count);
    if (arena_failed(arena))
        return NULL;
    for (size_t i = 0; i < *count; i++)
        order[i] = (keyed){welded_id(points[i].along) + (uint64_t)points[i].along[ID_AXIS], i};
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
    for (size_t wanted = count / 2;;) {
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

static void split_cell(cells *cells, size_t node, place *points, size_t count, double *values)
{
    if (node >= cells_count(cells) || count < 2)
        return;
    cell_split split = {.axis = widest_axis(points, count)};
    split.at = median(points, count, split.axis, values);
    size_t below = move_below(points, count, split.axis, split.at);
    if (4 * below < count - 1) {
        split = (cell_split){median(points, count, ID_AXIS, values), ID_AXIS};
        below = move_below(points, count, split.axis, split.at);
    }
    cells->splits[node] = split;
    split_cell(cells, 2 * node, points, below, values);
    split_cell(cells, 2 * node + 1, points + below, count - below, values);
}

whittle_status cells_build(cells *cells, piece_set *mesh, uint64_t wanted, uint32_t seed, arena *arena)
{
    team *team = mesh->team;
    *cells = (struct cells){0};
    while (cells->depth < MAX_DEPTH && cells_count(cells) < wanted)
        cells->depth++;
    for (int axis = 0; axis < 3; axis++)
        cells->origin[axis] = fmin(fmax(0, mesh->bounds.lower[axis]), mesh->bounds.upper[axis]);
    choose_axes(cells, seed);
    cells->splits = ARENA_ZEROED(arena, cell_split, cells_count(cells));

    const arena_mark mark = arena_save(&team->scratch);
    place *points = NULL;
    size_t room = 0, count = (size_t)2 * POINTS_PER_CELL * cells_count(cells) / (size_t)team->size + 64;
    while (count > room) { /* twice only when this rank holds far more than its share */
        room = count;
        points = ARENA_NEW(&team->scratch, place, room);
        count = team_failed(team) ? 0 : pick_points(cells, mesh, seed, points, room);
    }
    points = team_gather(team, points, count, sizeof *points, &team->scratch, &count);
    points = points ? distinct_points(points, &count, &team->scratch) : NULL;
    double *values = ARENA_NEW(&team->scratch, double, count);
    if (points && !team_failed(team))
        split_cell(cells, 1, points, count, values);
    arena_restore(&team->scratch, mark);
    return team_agree(team);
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
        if (lower.along[split.axis] >= split.at)
            node = 2 * node + 1;
        else if (upper.along[split.axis] < split.at)
            node = 2 * node;
        else
            break;
    }
    return node;
}

void cells_locate(const cells *shared, const vertex *vertices, size_t count, uint32_t *found)
{
    const cells cells = *shared;
    const cell_split *splits = cells.splits;
    const size_t leaves = cells_count(&cells);
    for (size_t first = 0; first < count; first += RUN) {
        const size_t length = count - first < RUN ? count - first : RUN;
        place places[RUN];
        for (size_t i = 0; i < RUN; i++)
            places[i] = place_of(&cells, &vertices[first + (i < length ? i : 0)]);
        size_t nodes[RUN];
        const size_t common = common_node(&cells, places);
        for (size_t i = 0; i < RUN; i++)
            nodes[i] = common;
        for (size_t level = common; level < leaves; level *= 2)
            for (size_t i = 0; i < RUN; i++)
                nodes[i] = 2 * nodes[i] + (places[i].along[splits[nodes[i]].axis] >= splits[nodes[i]].at);
        for (size_t i = 0; i < length; i++)
            found[first + i] = (uint32_t)(nodes[i] - leaves);
    }
}
