/* One join, and the tests that guard it. */
#include "merge/cracks/rim.h"
#include "measure/geometry.h"
#include "mesh/rounding.h"
#include "qem/qem.h"
#include <string.h>

/* Cosines: of the turn that a face may make, and of the angle between normals at which a join is a fold. */
static const double LEAST_TURN_COSINE = 0.2, SLIGHT_TURN_COSINE = 0.9, LEAST_FOLD_COSINE = -0.9;

/* Faces that turn less than this are not to blame for a fold that they have. */
static const double STILL_COSINE = 0.9999;

/* A face as seen from one of its corners. */
typedef struct wedge {
    const double *origin; /* of that corner */
    local_index next, previous;
    double normal[3]; /* after the join */
} wedge;

typedef struct fan {
    wedge wedges[MOST_WEDGES];
    uint32_t count;
    double place[3], drift;
    bool is_held, is_split;
} fan;

uint32_t rim_corners(const rim *rim, local_index point, uint32_t corners[MOST_WEDGES])
{
    uint32_t count = 0;
    for (uint32_t corner = rim->first_corner[point]; corner != NO_INDEX; corner = rim->next_corner[corner]) {
        if (count == MOST_WEDGES)
            return 0;
        corners[count++] = corner;
    }
    *rim->effort_left -= (int64_t)count * count;
    return count;
}

uint32_t rim_find_side(const rim *rim, local_index from, local_index to)
{
    uint32_t corners[MOST_WEDGES];
    for (uint32_t i = rim_corners(rim, from, corners); i-- > 0;)
        if (corner_point(rim, side_end(corners[i])) == to)
            return corners[i];
    return NO_INDEX;
}

bool rim_open_sides(const rim *rim, local_index point, open_sides *sides)
{
    uint32_t corners[MOST_WEDGES];
    local_index neighbours[2 * MOST_WEDGES];
    const size_t count = point_is_free(rim, point) ? rim_corners(rim, point, corners) : 0;
    for (size_t i = 0; i < count; i++) {
        neighbours[2 * i] = corner_point(rim, side_end(corners[i]));
        neighbours[2 * i + 1] = corner_point(rim, side_before(corners[i]));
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

static bool gather_point(const rim *rim, local_index point, fan *fan)
{
    const mesh *mesh = &rim->mesh;
    uint32_t corners[MOST_WEDGES];
    fan->count = point_is_free(rim, point) ? rim_corners(rim, point, corners) : 0;
    fan->drift = 0;
    fan->is_held = fan->is_split = false;
    memcpy(fan->place, rim->places[point], sizeof fan->place);
    for (uint32_t i = 0; i < fan->count; i++) {
        const local_index v = mesh->corners[corners[i]];
        fan->wedges[i] = (wedge){mesh->vertices[v].position,
                                 mesh->corners[side_end(corners[i])],
                                 mesh->corners[side_before(corners[i])],
                                 {0}};
        fan->drift = fmax(fan->drift, *mark_of(mesh, v));
        fan->is_held |= importance_locks(rim->rule->importance, mesh_row(mesh, v));
    }
    return fan->count > 0;
}

/* The two faces that splitting the side would make. */
static bool gather_side(const rim *rim, site site, fan *fan)
{
    const mesh *mesh = &rim->mesh;
    const local_index from = mesh->corners[site.side], to = mesh->corners[side_end(site.side)],
                      apex = mesh->corners[side_before(site.side)];
    const double *start = mesh->vertices[from].position, *end = mesh->vertices[to].position;
    for (int axis = 0; axis < 3; axis++)
        fan->place[axis] = start[axis] + site.along * (end[axis] - start[axis]);
    fan->wedges[0] = (wedge){fan->place, to, apex, {0}};
    fan->wedges[1] = (wedge){fan->place, apex, from, {0}};
    fan->count = 2;
    fan->drift = fmaxf(fabsf(*mark_of(mesh, from)), fabsf(*mark_of(mesh, to)));
    fan->is_held = false;
    fan->is_split = true;
    return rim->spare_splits > 0;
}

/* Whether the wedge's face would lie back on the one beyond its far side. Where that may be in another
 * cluster, only a slight turn is safe. */
static bool folds_outward(const rim *rim, const wedge *wedge, double turn_cosine)
{
    const local_index next = rim->point_of[wedge->next], previous = rim->point_of[wedge->previous];
    const uint32_t side = rim_find_side(rim, previous, next);
    if (side == NO_INDEX)
        return !point_is_free(rim, next) && !point_is_free(rim, previous) && turn_cosine < SLIGHT_TURN_COSINE;
    double normal[3];
    triangle_normal(rim->places[previous], rim->places[next],
                    rim->places[corner_point(rim, side_before(side))], normal);
    return cosine3(normal, wedge->normal) < LEAST_FOLD_COSINE;
}

static bool folds_within(const rim *rim, const fan *fan)
{
    for (const wedge *a = fan->wedges; a < fan->wedges + fan->count; a++)
        for (const wedge *b = fan->wedges; b < fan->wedges + fan->count; b++)
            if (rim->point_of[a->next] == rim->point_of[b->previous] &&
                cosine3(a->normal, b->normal) < LEAST_FOLD_COSINE)
                return true;
    return false;
}

/* Finds the faces' normals with their common corner at `place`. False if one would turn too far. */
static bool can_move(const rim *rim, fan *fan, const double place[3])
{
    if (fan->is_held && distance3(fan->place, place) > 0)
        return false;
    double sharpest = 1;
    for (wedge *at = fan->wedges; at < fan->wedges + fan->count; at++) {
        double before[3];
        triangle_normal(at->origin, rim->mesh.vertices[at->next].position,
                        rim->mesh.vertices[at->previous].position, before);
        triangle_normal(place, rim->places[rim->point_of[at->next]], rim->places[rim->point_of[at->previous]],
                        at->normal);
        const bool had_no_area = !fan->is_split && dot3(before, before) == 0;
        const double turn = had_no_area ? 1 : cosine3(before, at->normal);
        if (fan->drift + distance3(at->origin, place) > rim->rule->most_drift ||
            !(turn > LEAST_TURN_COSINE) || (turn < STILL_COSINE && folds_outward(rim, at, turn)))
            return false;
        sharpest = fmin(sharpest, turn);
    }
    return sharpest >= STILL_COSINE || !folds_within(rim, fan);
}

static uint32_t edge_uses(const rim *rim, const fan *fan, local_index neighbour)
{
    uint32_t uses = 0;
    for (const wedge *at = fan->wedges; at < fan->wedges + fan->count; at++)
        uses += (rim->point_of[at->next] == neighbour ? 1u : 0u) + (rim->point_of[at->previous] == neighbour);
    return uses;
}

/* A neighbour of both must be reached by one open side of each, in opposite directions and without a fold. */
static bool can_glue(const rim *rim, const fan fans[2])
{
    const local_index *point_of = rim->point_of;
    double sums[2][3] = {{0}};
    for (int own = 0; own < 2; own++) {
        const fan *other = &fans[!own];
        for (const wedge *a = fans[own].wedges; a < fans[own].wedges + fans[own].count; a++) {
            const local_index next = point_of[a->next], previous = point_of[a->previous];
            for (int axis = 0; axis < 3; axis++)
                sums[own][axis] += a->normal[axis];
            for (const wedge *b = other->wedges; b < other->wedges + other->count; b++) {
                if (next == point_of[b->next] || previous == point_of[b->previous])
                    return false;
                if (next == point_of[b->previous] &&
                    (previous == point_of[b->next] || cosine3(a->normal, b->normal) < LEAST_FOLD_COSINE ||
                     edge_uses(rim, &fans[0], next) + edge_uses(rim, &fans[1], next) > 2))
                    return false;
            }
        }
    }
    return cosine3(sums[0], sums[1]) >= LEAST_FOLD_COSINE;
}

/* Half way, or failing that at either end. */
static bool choose_place(const rim *rim, fan fans[2], double place[3])
{
    static const double shares[] = {0.5, 0, 1};
    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++) {
        for (int axis = 0; axis < 3; axis++) {
            place[axis] = (1 - shares[i]) * fans[0].place[axis] + shares[i] * fans[1].place[axis];
            place[axis] = rim->mesh.layout->doubles ? place[axis] : round_to_float(place[axis]);
        }
        if (can_move(rim, &fans[0], place) && can_move(rim, &fans[1], place) && can_glue(rim, fans))
            return true;
    }
    return false;
}

static void set_corner(rim *rim, size_t corner, local_index vertex)
{
    rim->mesh.corners[corner] = vertex;
    rim->next_corner[corner] = rim->first_corner[rim->point_of[vertex]];
    rim->first_corner[rim->point_of[vertex]] = (uint32_t)corner;
}

static void blend_rows(const mesh *mesh, local_index from, local_index to, float along, attribute_word *row)
{
    const layout *layout = mesh->layout;
    const attribute_word *start = mesh_row(mesh, from), *end = mesh_row(mesh, to);
    memcpy(row, along < 0.5f ? start : end, layout->width * sizeof *row);
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        if (at->kind == ATTRIBUTE_LABEL || at->kind == ATTRIBUTE_MATERIAL)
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
static local_index split_side(rim *rim, site site, const fan *fan)
{
    mesh *mesh = &rim->mesh;
    const size_t end = side_end(site.side), added = 3 * (size_t)mesh->face_count++;
    const local_index to = mesh->corners[end], middle = mesh->vertex_count++;
    rim->spare_splits--;
    mesh->vertices[middle] = (vertex){{fan->place[0], fan->place[1], fan->place[2]}, 0};
    blend_rows(mesh, mesh->corners[site.side], to, (float)site.along, mesh_row(mesh, middle));
    *mark_of(mesh, middle) = (float)fan->drift;
    rim->point_of[middle] = middle;
    rim->first_corner[middle] = NO_INDEX;

    uint32_t *link = &rim->first_corner[rim->point_of[to]];
    while (*link != end)
        link = &rim->next_corner[*link];
    *link = rim->next_corner[end];
    set_corner(rim, end, middle);
    set_corner(rim, added, middle);
    set_corner(rim, added + 1, to);
    set_corner(rim, added + 2, mesh->corners[side_before(site.side)]);
    return middle;
}

static void absorb(rim *rim, local_index kept, local_index gone, const double place[3])
{
    for (uint32_t corner = rim->first_corner[gone], next; corner != NO_INDEX; corner = next) {
        next = rim->next_corner[corner];
        rim->point_of[rim->mesh.corners[corner]] = kept;
        set_corner(rim, corner, rim->mesh.corners[corner]);
    }
    rim->first_corner[gone] = NO_INDEX;
    memcpy(rim->places[kept], place, sizeof rim->places[kept]);
    rim->joined[kept] = true;
    rim->joins++;
}

local_index rim_join(rim *rim, local_index point, site other)
{
    fan fans[2];
    double place[3];
    const bool splits = other.point == NO_INDEX;
    if (point == other.point ||
        !(splits ? gather_side(rim, other, &fans[1]) : gather_point(rim, other.point, &fans[1])) ||
        !(distance3(rim->places[point], fans[1].place) < rim->reach) || !gather_point(rim, point, &fans[0]) ||
        edge_uses(rim, &fans[1], point) || !choose_place(rim, fans, place))
        return NO_INDEX;
    const local_index second = splits ? split_side(rim, other, &fans[1]) : other.point;
    const local_index kept = fans[1].is_held ? second : point;
    absorb(rim, kept, kept == point ? second : point, place);
    return kept;
}
