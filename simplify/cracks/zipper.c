/* Choosing the joins. Each crack is pinched shut where it is narrowest, and zipped both ways from there, so
 * that joins never cross. After Barequet and Sharir, "Filling gaps in the boundary of a polyhedron", 1995. */
#include "measure/geometry.h"
#include "mesh/sort.h"
#include "simplify/cracks/boundary.h"
#include "simplify/cracks/holes.h"
#include <string.h>

/* The two sides of a crack run against each other, up to this cosine. Those of one border do not. */
static const double LEAST_FACING = 0.2;
/* A point this near to a side's end, as a share of its length, is rather joined to that end. */
static const double NEAR_END = 0.3, LEAST_SPLIT = 1e-3;

enum { MOST_PASSES = 4, MOST_RIVALS = 512 };

/* A side as it was before any join. */
typedef struct segment {
    const double *start, *end;
    double step[3];
} segment;

static segment segment_of(const boundary *boundary, size_t side)
{
    segment segment = {
        corner_position(&boundary->mesh, 0, side), corner_position(&boundary->mesh, 0, side_end(side)), {0}};
    for (int axis = 0; axis < 3; axis++)
        segment.step[axis] = segment.end[axis] - segment.start[axis];
    return segment;
}

static double segment_length(const segment *segment)
{
    return distance3(segment->start, segment->end);
}

static void segment_point(const segment *segment, double along, double point[3])
{
    for (int axis = 0; axis < 3; axis++)
        point[axis] = segment->start[axis] + along * segment->step[axis];
}

static double projected(const segment *segment, const double point[3])
{
    const double offset[3] = {point[0] - segment->start[0], point[1] - segment->start[1],
                              point[2] - segment->start[2]};
    return dot3(offset, segment->step) / dot3(segment->step, segment->step);
}

static double distance_to(const segment *segment, const double point[3])
{
    double nearest[3];
    segment_point(segment, fmin(fmax(projected(segment, point), 0), 1), nearest);
    return distance3(nearest, point);
}

static bool are_facing(const segment *a, const segment *b)
{
    return cosine3(a->step, b->step) < -LEAST_FACING;
}

/* Joins `point` to a place on a side, or to the side's end that is given, whichever suits and is allowed. */
static local_index join_to_side(boundary *boundary, local_index point, target place, size_t end_corner,
                                bool end_is_near)
{
    place.along = fmin(fmax(place.along, LEAST_SPLIT), 1 - LEAST_SPLIT);
    const target end = point_target(corner_point(boundary, end_corner));
    if (end_is_near && !point_is_free(boundary, end.point)) /* a later round can do it without a sliver */
        return NO_INDEX;
    const local_index joined = boundary_join(boundary, point, end_is_near ? end : place);
    return joined != NO_INDEX ? joined : boundary_join(boundary, point, end_is_near ? place : end);
}

/* Closes the shorter of two sides that meet at a crack's tip against the other. Gives the new tip. */
static local_index close_tip(boundary *boundary, uint32_t arriving, uint32_t leaving)
{
    const segment in = segment_of(boundary, arriving), out = segment_of(boundary, leaving);
    /* What is left of a ragged crack is small holes of any shape. */
    if (!are_facing(&in, &out) &&
        !(boundary->joined[corner_point(boundary, leaving)] && hole_is_small(boundary, leaving)))
        return NO_INDEX;
    /* How far from the tip each side's far end lies along the other. One that lags behind the tip still gets
     * a face of its own. */
    const double ratio = segment_length(&in) / segment_length(&out);
    const double along_out = fmax(projected(&out, in.start), fmin(ratio, 1) / 4),
                 along_in = fmax(1 - projected(&in, out.end), fmin(1 / ratio, 1) / 4);
    if (along_out <= along_in)
        return join_to_side(boundary, corner_point(boundary, arriving), side_target(leaving, along_out),
                            side_end(leaving), along_out > 1 - NEAR_END);
    return join_to_side(boundary, corner_point(boundary, side_end(leaving)),
                        side_target(arriving, 1 - along_in), arriving, along_in > 1 - NEAR_END);
}

static local_index advance(boundary *boundary, local_index tip)
{
    open_sides sides;
    boundary_open_sides(boundary, tip, &sides);
    local_index next = NO_INDEX;
    for (uint32_t in = 0; in < sides.arriving_count && *boundary->effort_left >= 0; in++)
        for (uint32_t out = 0; out < sides.leaving_count && next == NO_INDEX; out++)
            if (hole_continues(boundary, &sides, sides.arriving[in], sides.leaving[out]))
                next = close_tip(boundary, sides.arriving[in], sides.leaving[out]);
    return next;
}

/* Follows every crack that has its tip at the point. */
static void zip_from(boundary *boundary, local_index point)
{
    for (local_index tip; (tip = advance(boundary, boundary->point_of[point])) != NO_INDEX;)
        while (tip != NO_INDEX)
            tip = advance(boundary, tip);
}

static bool is_open(const boundary *boundary, uint32_t side)
{
    open_sides sides;
    if (boundary_open_sides(boundary, corner_point(boundary, side), &sides))
        return is_among(sides.leaving, sides.leaving_count, side);
    boundary_open_sides(boundary, corner_point(boundary, side_end(side)), &sides);
    return is_among(sides.arriving, sides.arriving_count, side);
}

/* Joins the start of `side` to the side across the crack, and zips on from there. */
static void pinch(boundary *boundary, uint32_t side, uint32_t across)
{
    if (!is_open(boundary, side) || !is_open(boundary, across) || would_make_handle(boundary, side, across))
        return;
    const segment other = segment_of(boundary, across);
    const double along = projected(&other, segment_of(boundary, side).start);
    const local_index joined =
        join_to_side(boundary, corner_point(boundary, side), side_target(across, along),
                     along < 0.5 ? across : side_end(across), along < NEAR_END || along > 1 - NEAR_END);
    if (joined != NO_INDEX)
        zip_from(boundary, joined);
}

/* The open sides, entered in hashed cubes at steps of at most their mean length. */
typedef struct side_grid {
    uint32_t *sides, count;
    const double *origin;
    double cube;
    size_t mask;
    uint32_t *first;
    struct grid_entry {
        uint32_t side, next;
    } * entries;
} side_grid;

static void list_sides(side_grid *grid, const boundary *boundary, const local_index *points, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        open_sides sides;
        boundary_open_sides(boundary, points[i], &sides);
        memcpy(grid->sides + grid->count, sides.leaving, sides.leaving_count * sizeof *grid->sides);
        grid->count += sides.leaving_count;
        for (uint32_t j = 0; j < sides.arriving_count; j++)
            if (!point_is_free(boundary, corner_point(boundary, sides.arriving[j])))
                grid->sides[grid->count++] = sides.arriving[j];
    }
}

/* The slot of the cube at `point`, once that is moved by the given number of cubes along each axis. */
static uint32_t *slot_at(const side_grid *grid, const double point[3], const double shift[3])
{
    uint64_t hash = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double cubes = floor((point[axis] - grid->origin[axis]) / grid->cube + shift[axis]);
        hash = hash_mix(hash + (uint64_t)(int64_t)fmin(fmax(cubes, -0x1p62), 0x1p62));
    }
    return &grid->first[hash & grid->mask];
}

static bool fill_grid(side_grid *grid, boundary *boundary, arena *arena)
{
    double spacing = 0;
    for (uint32_t i = 0; i < grid->count; i++) {
        const segment side = segment_of(boundary, grid->sides[i]);
        spacing += segment_length(&side) / grid->count;
    }
    boundary->reach =
        grid->count ? fmin(boundary->rule->reach, boundary->rule->edge_reach * spacing) : boundary->reach;
    grid->origin = boundary->mesh.vertices[0].position;
    grid->cube = 2 * boundary->reach + spacing;
    grid->mask = hash_table_size(grid->count) - 1;
    grid->first = ARENA_NO_INDICES(arena, grid->mask + 1);
    grid->entries = ARENA_NEW(arena, struct grid_entry, 2 * (size_t)grid->count + 1);
    if (arena_failed(arena) || !isnormal(spacing))
        return false;
    for (uint32_t i = 0, used = 0; i < grid->count; i++) {
        const segment side = segment_of(boundary, grid->sides[i]);
        const uint32_t steps = (uint32_t)ceil(segment_length(&side) / spacing);
        for (uint32_t step = 0; step < steps; step++) {
            double point[3];
            segment_point(&side, (step + 0.5) / steps, point);
            uint32_t *slot = slot_at(grid, point, (double[3]){0});
            grid->entries[used] = (struct grid_entry){grid->sides[i], *slot};
            *slot = used++;
        }
    }
    return true;
}

/* The side within reach of the start of `side` that runs closest beside it, with that gap as the key. */
static keyed find_across(const side_grid *grid, const boundary *boundary, uint32_t side)
{
    const segment own = segment_of(boundary, side);
    double middle[3];
    segment_point(&own, 0.5, middle);
    keyed best = {UINT64_MAX, 0};
    for (int octant = 0; octant < 8; octant++) {
        const double shift[3] = {(octant & 1) - 0.5, (octant >> 1 & 1) - 0.5, (octant >> 2) - 0.5};
        uint32_t entry = *slot_at(grid, own.start, shift);
        for (int seen = 0; entry != NO_INDEX && seen < MOST_RIVALS;
             seen++, entry = grid->entries[entry].next) {
            --*boundary->effort_left;
            const uint32_t rival = grid->entries[entry].side;
            const segment other = segment_of(boundary, rival);
            if (dot3(own.step, other.step) >= 0 ||
                corner_point(boundary, side_end(rival)) == corner_point(boundary, side))
                continue;
            const double gap = distance_to(&other, own.start);
            if (!(gap < boundary->reach) || rival / 3 == side / 3 || !are_facing(&own, &other))
                continue;
            const attribute_word width = {.real = (float)((gap + distance_to(&other, middle)) / grid->cube)};
            if (width.label < best.key)
                best = (keyed){width.label, (uint64_t)side << 32 | rival};
        }
    }
    return best;
}

static void pinch_cracks(boundary *boundary, const local_index *points, uint32_t count, arena *scratch)
{
    side_grid grid = {.sides = ARENA_NEW(scratch, uint32_t, 3 * (size_t)boundary->mesh.face_count)};
    if (!grid.sides)
        return;
    list_sides(&grid, boundary, points, count);
    keyed *pairs = ARENA_NEW(scratch, keyed, 2 * (size_t)grid.count);
    if (!fill_grid(&grid, boundary, scratch))
        return;
    size_t found = 0;
    for (uint32_t i = 0; i < grid.count; i++) {
        pairs[found] = find_across(&grid, boundary, grid.sides[i]);
        found += pairs[found].key != UINT64_MAX;
    }
    sort_keyed(pairs, pairs + grid.count, found);
    for (size_t i = 0; i < found && *boundary->effort_left >= 0; i++)
        pinch(boundary, (uint32_t)(pairs[i].value >> 32), (uint32_t)pairs[i].value);
}

void zip_cracks(boundary *boundary, const local_index *points, uint32_t count, arena *scratch)
{
    for (int pass = 0; pass < MOST_PASSES && !arena_failed(scratch); pass++) {
        const uint64_t joins = boundary->joins;
        const arena_mark mark = arena_save(scratch);
        pinch_cracks(boundary, points, count, scratch);
        arena_restore(scratch, mark);
        for (uint32_t i = 0; i < count; i++)
            zip_from(boundary, points[i]);
        if (boundary->joins == joins || *boundary->effort_left < 0)
            return;
    }
}
