/* One join, and the tests that guard it. */
#include "simplify/cracks/boundary.h"
#include "measure/geometry.h"
#include "mesh/rounding.h"
#include "qem/qem.h"
#include <string.h>

/* Cosines: of the turn that a face may make, and of the angle between normals at which a join is a fold. */
static const double LEAST_TURN_COSINE = 0.2, SLIGHT_TURN_COSINE = 0.9, LEAST_FOLD_COSINE = -0.9;

/* A face that turns less than this is not tested for folds: any that it has were in the input. */
static const double STILL_COSINE = 0.9999;

/* A face as seen from one of its corners. */
typedef struct sector {
    const double *origin; /* of that corner */
    local_index next, previous;
    double normal[3]; /* after the join */
} sector;

typedef struct fan {
    sector sectors[MOST_SECTORS];
    uint32_t count;
    double place[3], drift;
    bool is_held, is_split;
} fan;

uint32_t boundary_corners(const boundary *boundary, local_index point, uint32_t corners[MOST_SECTORS])
{
    uint32_t count = 0;
    for (uint32_t corner = boundary->first_corner[point]; corner != NO_INDEX;
         corner = boundary->next_corner[corner]) {
        if (count == MOST_SECTORS)
            return 0;
        corners[count++] = corner;
    }
    *boundary->effort_left -= (int64_t)count * count;
    return count;
}

uint32_t boundary_find_side(const boundary *boundary, local_index from, local_index to)
{
    uint32_t corners[MOST_SECTORS];
    for (uint32_t i = boundary_corners(boundary, from, corners); i-- > 0;)
        if (corner_point(boundary, side_end(corners[i])) == to)
            return corners[i];
    return NO_INDEX;
}

bool boundary_open_sides(const boundary *boundary, local_index point, open_sides *sides)
{
    uint32_t corners[MOST_SECTORS];
    local_index neighbours[2 * MOST_SECTORS];
    const size_t count = point_is_free(boundary, point) ? boundary_corners(boundary, point, corners) : 0;
    for (size_t i = 0; i < count; i++) {
        neighbours[2 * i] = corner_point(boundary, side_end(corners[i]));
        neighbours[2 * i + 1] = corner_point(boundary, side_before(corners[i]));
    }
    sides->leaving_count = sides->arriving_count = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        uint32_t uses = 0;
        for (size_t j = 0; j < 2 * count; j++)
            uses += neighbours[j] == neighbours[i];
        if (uses == 1 && i % 2 == 0)
            sides->leaving[sides->leaving_count++] = corners[i / 2];
        else if (uses == 1)
            sides->arriving[sides->arriving_count++] = (uint32_t)side_before(corners[i / 2]);
    }
    return sides->leaving_count + sides->arriving_count > 0;
}

static bool gather_point(const boundary *boundary, local_index point, fan *fan)
{
    const mesh *mesh = &boundary->mesh;
    uint32_t corners[MOST_SECTORS];
    fan->count = point_is_free(boundary, point) ? boundary_corners(boundary, point, corners) : 0;
    fan->drift = 0;
    fan->is_held = fan->is_split = false;
    memcpy(fan->place, boundary->places[point], sizeof fan->place);
    for (uint32_t i = 0; i < fan->count; i++) {
        const local_index v = mesh->corners[corners[i]];
        fan->sectors[i] = (sector){mesh->vertices[v].position,
                                   mesh->corners[side_end(corners[i])],
                                   mesh->corners[side_before(corners[i])],
                                   {0}};
        fan->drift = fmax(fan->drift, *mark_of(mesh, v));
        fan->is_held |= importance_locks(boundary->rule->importance, mesh_row(mesh, v));
    }
    return fan->count > 0;
}

/* The two faces that splitting the side would make. */
static bool gather_side(const boundary *boundary, target target, fan *fan)
{
    const mesh *mesh = &boundary->mesh;
    const local_index from = mesh->corners[target.side], to = mesh->corners[side_end(target.side)],
                      apex = mesh->corners[side_before(target.side)];
    const double *start = mesh->vertices[from].position, *end = mesh->vertices[to].position;
    for (int axis = 0; axis < 3; axis++)
        fan->place[axis] = start[axis] + target.along * (end[axis] - start[axis]);
    fan->sectors[0] = (sector){fan->place, to, apex, {0}};
    fan->sectors[1] = (sector){fan->place, apex, from, {0}};
    fan->count = 2;
    fan->drift = fmaxf(fabsf(*mark_of(mesh, from)), fabsf(*mark_of(mesh, to)));
    fan->is_held = false;
    fan->is_split = true;
    return boundary->spare_splits > 0;
}

/* Whether the sector's face would lie back on the one beyond its far side. Where that may be in another
 * cluster, only a slight turn is safe. */
static bool folds_outward(const boundary *boundary, const sector *sector, double turn_cosine)
{
    const local_index next = boundary->point_of[sector->next],
                      previous = boundary->point_of[sector->previous];
    const uint32_t side = boundary_find_side(boundary, previous, next);
    if (side == NO_INDEX)
        return !point_is_free(boundary, next) && !point_is_free(boundary, previous) &&
               turn_cosine < SLIGHT_TURN_COSINE;
    double normal[3];
    triangle_normal(boundary->places[previous], boundary->places[next],
                    boundary->places[corner_point(boundary, side_before(side))], normal);
    return cosine3(normal, sector->normal) < LEAST_FOLD_COSINE;
}

static bool folds_within(const boundary *boundary, const fan *fan)
{
    for (const sector *a = fan->sectors; a < fan->sectors + fan->count; a++)
        for (const sector *b = fan->sectors; b < fan->sectors + fan->count; b++)
            if (boundary->point_of[a->next] == boundary->point_of[b->previous] &&
                cosine3(a->normal, b->normal) < LEAST_FOLD_COSINE)
                return true;
    return false;
}

/* Finds the faces' normals with their common corner at `place`. False if one would turn too far. */
static bool can_move(const boundary *boundary, fan *fan, const double place[3])
{
    if (fan->is_held && distance3(fan->place, place) > 0)
        return false;
    double sharpest = 1;
    for (sector *at = fan->sectors; at < fan->sectors + fan->count; at++) {
        double before[3];
        triangle_normal(at->origin, boundary->mesh.vertices[at->next].position,
                        boundary->mesh.vertices[at->previous].position, before);
        triangle_normal(place, boundary->places[boundary->point_of[at->next]],
                        boundary->places[boundary->point_of[at->previous]], at->normal);
        const bool had_no_area = !fan->is_split && dot3(before, before) == 0;
        const double turn = had_no_area ? 1 : cosine3(before, at->normal);
        if (fan->drift + distance3(at->origin, place) > boundary->rule->most_drift ||
            !(turn > LEAST_TURN_COSINE) || (turn < STILL_COSINE && folds_outward(boundary, at, turn)))
            return false;
        sharpest = fmin(sharpest, turn);
    }
    return sharpest >= STILL_COSINE || !folds_within(boundary, fan);
}

static uint32_t edge_uses(const boundary *boundary, const fan *fan, local_index neighbour)
{
    uint32_t uses = 0;
    for (const sector *at = fan->sectors; at < fan->sectors + fan->count; at++)
        uses += (boundary->point_of[at->next] == neighbour ? 1u : 0u) +
                (boundary->point_of[at->previous] == neighbour);
    return uses;
}

/* A neighbour of both must be reached by one open side of each, in opposite directions and without a fold. */
static bool can_glue(const boundary *boundary, const fan fans[2])
{
    const local_index *point_of = boundary->point_of;
    double sums[2][3] = {{0}};
    for (int own = 0; own < 2; own++) {
        const fan *other = &fans[!own];
        for (const sector *a = fans[own].sectors; a < fans[own].sectors + fans[own].count; a++) {
            const local_index next = point_of[a->next], previous = point_of[a->previous];
            for (int axis = 0; axis < 3; axis++)
                sums[own][axis] += a->normal[axis];
            for (const sector *b = other->sectors; b < other->sectors + other->count; b++) {
                if (next == point_of[b->next] || previous == point_of[b->previous])
                    return false;
                if (next == point_of[b->previous] &&
                    (previous == point_of[b->next] || cosine3(a->normal, b->normal) < LEAST_FOLD_COSINE ||
                     edge_uses(boundary, &fans[0], next) + edge_uses(boundary, &fans[1], next) > 2))
                    return false;
            }
        }
    }
    return cosine3(sums[0], sums[1]) >= LEAST_FOLD_COSINE;
}

/* Half way, or failing that at either end. */
static bool choose_place(const boundary *boundary, fan fans[2], double place[3])
{
    static const double shares[] = {0.5, 0, 1};
    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++) {
        for (int axis = 0; axis < 3; axis++) {
            place[axis] = (1 - shares[i]) * fans[0].place[axis] + shares[i] * fans[1].place[axis];
            place[axis] = boundary->rule->grid > 0 ? on_grid(place[axis], boundary->rule->grid) : place[axis];
            place[axis] = boundary->mesh.layout->doubles ? place[axis] : round_to_float(place[axis]);
        }
        if (can_move(boundary, &fans[0], place) && can_move(boundary, &fans[1], place) &&
            can_glue(boundary, fans))
            return true;
    }
    return false;
}

static void set_corner(boundary *boundary, size_t corner, local_index vertex)
{
    boundary->mesh.corners[corner] = vertex;
    boundary->next_corner[corner] = boundary->first_corner[boundary->point_of[vertex]];
    boundary->first_corner[boundary->point_of[vertex]] = (uint32_t)corner;
}

static void blend_rows(const mesh *mesh, local_index from, local_index to, float along, attribute_word *row)
{
    const layout *layout = mesh->layout;
    const attribute_word *start = mesh_row(mesh, from), *end = mesh_row(mesh, to);
    memcpy(row, along < 0.5f ? start : end, layout->width * sizeof *row);
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        if (holds_labels(at->kind))
            continue;
        float squared = 0;
        for (uint32_t word = at->offset; word < at->offset + at->width; word++) {
            row[word].real = start[word].real + along * (end[word].real - start[word].real);
            squared += row[word].real * row[word].real;
        }
        for (uint32_t axis = 0; at->kind == ATTRIBUTE_NORMAL && squared > 0 && axis < 3; axis++)
            row[at->offset + axis].real /= sqrtf(squared);
    }
}

/* Gives the new point. The side keeps its number for the part before it. */
static local_index split_side(boundary *boundary, target target, const fan *fan)
{
    mesh *mesh = &boundary->mesh;
    const size_t end = side_end(target.side), added = 3 * (size_t)mesh->face_count++;
    const local_index to = mesh->corners[end], middle = mesh->vertex_count++;
    boundary->spare_splits--;
    mesh->vertices[middle] = (vertex){{fan->place[0], fan->place[1], fan->place[2]}, 0};
    blend_rows(mesh, mesh->corners[target.side], to, (float)target.along, mesh_row(mesh, middle));
    *mark_of(mesh, middle) = (float)fan->drift;
    boundary->point_of[middle] = middle;

    uint32_t *link = &boundary->first_corner[boundary->point_of[to]];
    while (*link != end)
        link = &boundary->next_corner[*link];
    *link = boundary->next_corner[end];
    set_corner(boundary, end, middle);
    set_corner(boundary, added, middle);
    set_corner(boundary, added + 1, to);
    set_corner(boundary, added + 2, mesh->corners[side_before(target.side)]);
    return middle;
}

static void absorb(boundary *boundary, local_index kept, local_index gone, const double place[3])
{
    for (uint32_t corner = boundary->first_corner[gone], next; corner != NO_INDEX; corner = next) {
        next = boundary->next_corner[corner];
        boundary->point_of[boundary->mesh.corners[corner]] = kept;
        set_corner(boundary, corner, boundary->mesh.corners[corner]);
    }
    boundary->first_corner[gone] = NO_INDEX;
    memcpy(boundary->places[kept], place, sizeof boundary->places[kept]);
    boundary->joined[kept] = true;
    boundary->joins++;
}

local_index boundary_join(boundary *boundary, local_index point, target other)
{
    fan fans[2];
    double place[3];
    const bool splits = other.point == NO_INDEX;
    if (point == other.point ||
        !(splits ? gather_side(boundary, other, &fans[1]) : gather_point(boundary, other.point, &fans[1])) ||
        !(distance3(boundary->places[point], fans[1].place) < boundary->reach) ||
        !gather_point(boundary, point, &fans[0]) || edge_uses(boundary, &fans[1], point) ||
        !choose_place(boundary, fans, place))
        return NO_INDEX;
    const local_index second = splits ? split_side(boundary, other, &fans[1]) : other.point;
    const local_index kept = fans[1].is_held ? second : point;
    absorb(boundary, kept, kept == point ? second : point, place);
    return kept;
}
