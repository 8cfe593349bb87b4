/* The pinned points that meet, in any placement, form a class. A class goes as a whole: each of its points
 * moves along its border onto a neighbour, and those neighbours must all be of one class. Rank 0 does this on
 * the band of faces at the pins. */
#include "simplify/thin_borders.h"
#include "measure/geometry.h"
#include "merge/final_pass.h"
#include "mesh/join.h"
#include "store/driver.h"
#include <stdlib.h>
#include <string.h>

/* Each pin holds a triangle. A square grid of 128 triangles has this share of points on its border. */
static const double PINNED_SHARE = 0.25;
/* Of the most that a face may turn, and of the classes that a pass tries. Both are chosen. */
static const double LEAST_COSINE = 0.1, PASS_SHARE = 0.5;
enum { MOST_FAN = 128 };
#define BAND_ORDER ((uint64_t)1 << 61)

typedef struct pinned_point {
    local_index class, next_member; /* a class is named by one of its points; NO_INDEX for other points */
    local_index ends[2], faces[2];  /* its neighbours along the border, and the faces on the edges to them */
    bool is_fixed, is_touched;      /* the first holds for a class, and the second within a pass */
    double moved;                   /* about how far the border beside it has */
} pinned_point;

typedef struct thinner {
    const kept_scene *scene;
    mesh band;
    local_index *points; /* of the vertices */
    pinned_point *pins;  /* by point */
    uint32_t *first_corner, *next_corner;
    uint64_t placed_pins, wanted;
} thinner;

static local_index point_at(const thinner *thinner, uint32_t corner, uint32_t turn)
{
    return thinner->points[thinner->band.corners[corner - corner % 3 + (corner + turn) % 3]];
}

#define FOR_CORNERS(corner, thinner, point)                                                                  \
    for (uint32_t corner = (thinner)->first_corner[point]; corner != NO_INDEX;                               \
         corner = (thinner)->next_corner[corner])

static const double *place_of(const thinner *thinner, local_index point)
{
    return thinner->band.vertices[point].position;
}

static bool is_pin(const mesh *mesh, local_index vertex)
{
    return mesh_row(mesh, vertex)[layout_find(mesh->layout, ATTRIBUTE_PIN, NULL)->offset].label;
}

static uint32_t faces_on_edge(const thinner *thinner, local_index from, local_index to)
{
    uint32_t count = 0;
    FOR_CORNERS(corner, thinner, from)
    count += point_at(thinner, corner, 1) == to || point_at(thinner, corner, 2) == to;
    return count;
}

/* Only normals and tangents may differ around a point that goes. */
static bool rows_agree(const mesh *band, local_index a, local_index b)
{
    for (const attribute *at = band->layout->attributes; at < band->layout->attributes + band->layout->count;
         at++)
        if (at->kind != ATTRIBUTE_NORMAL && at->kind != ATTRIBUTE_TANGENT &&
            memcmp(mesh_row(band, a) + at->offset, mesh_row(band, b) + at->offset,
                   at->width * sizeof(attribute_word)) != 0)
            return false;
    return true;
}

/* False unless one border runs through the point, to two other pins. */
static bool find_ends(const thinner *thinner, local_index point)
{
    pinned_point *pin = &thinner->pins[point];
    uint32_t open = 0, fan = 0;
    FOR_CORNERS(corner, thinner, point)
    if (++fan > MOST_FAN || !rows_agree(&thinner->band, thinner->band.corners[corner],
                                        thinner->band.corners[thinner->first_corner[point]]))
        return false;
    FOR_CORNERS(corner, thinner, point)
    {
        for (uint32_t turn = 1; turn < 3; turn++) {
            const local_index other = point_at(thinner, corner, turn);
            const uint32_t faces = faces_on_edge(thinner, point, other);
            if (faces > 2 || thinner->pins[other].class == pin->class ||
                (faces == 1 && (open == 2 || thinner->pins[other].class == NO_INDEX)))
                return false;
            if (faces == 1)
                pin->ends[open] = other, pin->faces[open++] = corner / 3;
        }
    }
    return open == 2 && fan > 1;
}

static double distance_from_chord(const thinner *thinner, local_index point)
{
    const pinned_point *pin = &thinner->pins[point];
    const double *a = place_of(thinner, pin->ends[0]), *b = place_of(thinner, pin->ends[1]),
                 *at = place_of(thinner, point);
    double normal[3];
    triangle_normal(a, b, at, normal);
    const double length = distance3(a, b), beyond = fmax(distance3(a, at), distance3(b, at)) - length;
    /* The last term thins a straight border evenly. */
    return fmax(sqrt(dot3(normal, normal)) / length, beyond) + pin->moved + 1e-4 * length;
}

/* Puts the ends of all members in one order. INFINITY if the class cannot go. */
static double cost_of_class(const thinner *thinner, local_index class)
{
    const pinned_point *pins = thinner->pins, *first = &pins[class];
    double cost = first->is_fixed ? INFINITY : 0;
    for (local_index point = class; point != NO_INDEX && cost < INFINITY; point = pins[point].next_member) {
        pinned_point *pin = &thinner->pins[point];
        if (!find_ends(thinner, point))
            return INFINITY;
        if (pins[pin->ends[0]].class != pins[first->ends[0]].class) {
            const pinned_point old = *pin;
            pin->ends[0] = old.ends[1], pin->ends[1] = old.ends[0];
            pin->faces[0] = old.faces[1], pin->faces[1] = old.faces[0];
        }
        const local_index before = pins[pin->ends[0]].class, after = pins[pin->ends[1]].class;
        if (before == after || before != pins[first->ends[0]].class || after != pins[first->ends[1]].class)
            return INFINITY;
        cost = fmax(cost, distance_from_chord(thinner, point));
    }
    return cost;
}

static bool can_move(const thinner *thinner, local_index point, int end)
{
    const pinned_point *pin = &thinner->pins[point];
    const local_index to = pin->ends[end];
    uint32_t shared = 0; /* corners at neighbours of both, of which the apex has two */
    FOR_CORNERS(corner, thinner, point)
    {
        const local_index next = point_at(thinner, corner, 1), previous = point_at(thinner, corner, 2);
        if (thinner->pins[next].is_touched || thinner->pins[previous].is_touched)
            return false;
        shared += (uint32_t)(next != to && faces_on_edge(thinner, to, next)) +
                  (previous != to && faces_on_edge(thinner, to, previous));
        double before[3], after[3];
        triangle_normal(place_of(thinner, point), place_of(thinner, next), place_of(thinner, previous),
                        before);
        triangle_normal(place_of(thinner, to), place_of(thinner, next), place_of(thinner, previous), after);
        if (corner / 3 != pin->faces[end] &&
            !(cosine3(before, after) > LEAST_COSINE && dot3(after, after) > 1e-4 * dot3(before, before)))
            return false;
    }
    return !pin->is_touched && shared == 2;
}

/* The face on the edge is left with two corners at one point. */
static void move_point(thinner *thinner, local_index point, int end)
{
    pinned_point *pin = &thinner->pins[point];
    mesh *band = &thinner->band;
    local_index own = 0, other = 0; /* their vertices in that face */
    for (uint32_t corner = 3 * pin->faces[end]; corner < 3 * pin->faces[end] + 3; corner++) {
        own = point_at(thinner, corner, 0) == point ? band->corners[corner] : own;
        other = point_at(thinner, corner, 0) == pin->ends[end] ? band->corners[corner] : other;
    }
    const double moved = distance_from_chord(thinner, point);
    for (int i = 0; i < 2; i++) {
        thinner->pins[pin->ends[i]].moved = fmax(thinner->pins[pin->ends[i]].moved, moved / 2);
        thinner->pins[pin->ends[i]].is_touched = true;
    }
    thinner->placed_pins -= mesh_of_vertex(thinner->scene, band, point)->copies;
    FOR_CORNERS(corner, thinner, point)
    {
        const local_index vertex = band->corners[corner];
        if (vertex == own) {
            band->corners[corner] = other;
            continue;
        }
        attribute_word *row = mesh_row(band, vertex);
        for (const attribute *at = band->layout->attributes;
             at < band->layout->attributes + band->layout->count; at++)
            if (at->kind != ATTRIBUTE_NORMAL && at->kind != ATTRIBUTE_TANGENT)
                memcpy(row + at->offset, mesh_row(band, other) + at->offset, at->width * sizeof *row);
        band->vertices[vertex] = band->vertices[other];
        thinner->points[vertex] = pin->ends[end];
    }
    pin->is_touched = pin->is_fixed = true;
}

static bool remove_class(thinner *thinner, local_index class)
{
    for (int end = 0; end < 2; end++) {
        bool can = true;
        for (local_index point = class; can && point != NO_INDEX; point = thinner->pins[point].next_member)
            can = can_move(thinner, point, end);
        for (local_index point = class; can && point != NO_INDEX; point = thinner->pins[point].next_member)
            move_point(thinner, point, end);
        if (can)
            return true;
    }
    return false;
}

/* Drops the faces that have lost a corner, and lists each point's corners. */
static void link_corners(thinner *thinner)
{
    mesh *band = &thinner->band;
    uint32_t kept = 0;
    for (uint32_t first = 0; first < 3 * band->face_count; first += 3) {
        const local_index a = point_at(thinner, first, 0), b = point_at(thinner, first, 1),
                          c = point_at(thinner, first, 2);
        if (a != b && b != c && c != a)
            memmove(band->corners + 3 * (size_t)kept++, band->corners + first, sizeof(local_index[3]));
    }
    band->face_count = kept;
    for (local_index point = 0; point < band->vertex_count; point++) {
        thinner->first_corner[point] = NO_INDEX;
        thinner->pins[point].is_touched = false;
    }
    for (uint32_t corner = 0; corner < 3 * kept; corner++) {
        thinner->next_corner[corner] = thinner->first_corner[point_at(thinner, corner, 0)];
        thinner->first_corner[point_at(thinner, corner, 0)] = corner;
    }
}

/* Gives whether any class went. */
static bool thin_once(thinner *thinner, keyed *order)
{
    size_t count = 0, removed = 0;
    for (local_index point = 0; point < thinner->band.vertex_count; point++) {
        const double cost = thinner->pins[point].class == point ? cost_of_class(thinner, point) : INFINITY;
        if (cost < INFINITY)
            order[count++] = (keyed){(attribute_word){.real = (float)cost}.label, point};
    }
    sort_keyed(order, order + count, count);
    for (size_t i = 0; i < count && thinner->placed_pins > thinner->wanted &&
                       (!removed || (double)i < PASS_SHARE * (double)count);
         i++)
        removed += remove_class(thinner, (local_index)order[i].value);
    link_corners(thinner);
    return removed;
}

static int compare_keys(const void *first, const void *second)
{
    const keyed *a = first, *b = second;
    return (a->key > b->key) - (a->key < b->key);
}

static local_index class_of(pinned_point *pins, local_index point)
{
    while (pins[point].class != point)
        point = pins[point].class = pins[pins[point].class].class;
    return point;
}

/* A pin that was also welded has lost its id, so the class that links to it cannot be known whole. */
static void link_pins(const thinner *thinner, const keyed *ids, size_t count)
{
    pinned_point *pins = thinner->pins;
    for (const keyed *link = thinner->scene->links; link < thinner->scene->links + thinner->scene->link_count;
         link++) {
        const keyed *a = bsearch(&(keyed){link->key, 0}, ids, count, sizeof *ids, compare_keys),
                    *b = bsearch(&(keyed){link->value, 0}, ids, count, sizeof *ids, compare_keys);
        if (a && b) {
            const local_index class = class_of(pins, (local_index)a->value);
            pins[class_of(pins, (local_index)b->value)].class = class;
        } else if (a || b) {
            pins[(a ? a : b)->value].is_fixed = true;
        }
    }
}

static void find_classes(thinner *thinner, keyed *ids)
{
    const mesh *band = &thinner->band;
    pinned_point *pins = thinner->pins;
    size_t count = 0;
    for (local_index v = 0; v < band->vertex_count; v++) {
        const bool is_pinned = thinner->points[v] == v && is_pin(band, v);
        pins[v] = (pinned_point){is_pinned ? v : NO_INDEX, .next_member = NO_INDEX};
        ids[count] = (keyed){vertex_id(&band->vertices[v]), v};
        count += is_pinned;
        thinner->placed_pins += is_pinned ? mesh_of_vertex(thinner->scene, band, v)->copies : 0;
    }
    sort_keyed(ids, ids + count, count);
    link_pins(thinner, ids, count);
    for (local_index v = 0; v < band->vertex_count; v++) {
        if (pins[v].class == NO_INDEX || pins[v].class == v)
            continue;
        pinned_point *first = &pins[pins[v].class = class_of(pins, v)];
        first->is_fixed |= pins[v].is_fixed;
        pins[v].next_member = first->next_member;
        first->next_member = v;
    }
}

static void mark_shared(mesh *mesh)
{
    for (local_index v = 0; v < mesh->vertex_count; v++)
        mesh->vertices[v].tag |= VERTEX_SHARED;
}

typedef struct band_splitter {
    const kept_scene *scene;
    store *band;
    distributed_mesh rest;
} band_splitter;

static bool touches_pin(const mesh *chunk, const local_index corners[3])
{
    return is_pin(chunk, corners[0]) || is_pin(chunk, corners[1]) || is_pin(chunk, corners[2]);
}

/* Counts a point once for each of its vertices, which is enough to tell where there is nothing to do. */
static void count_band(work_unit *unit, void *context)
{
    const mesh *chunk = &unit->mesh;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        unit->totals.sums[0] +=
            is_pin(chunk, v) ? mesh_of_vertex(((band_splitter *)context)->scene, chunk, v)->copies : 0;
    for (size_t face = 0; face < chunk->face_count; face++)
        unit->totals.sums[1] += touches_pin(chunk, chunk->corners + 3 * face);
}

static void split_chunk(work_unit *unit, void *context)
{
    band_splitter *splitter = context;
    mesh *rest = &unit->mesh, band;
    const size_t count = rest->face_count;
    if (!mesh_copy(&band, rest, unit->scratch))
        return;
    band.face_count = rest->face_count = 0;
    for (const local_index *face = rest->corners; face < rest->corners + 3 * count; face += 3) {
        mesh *to = touches_pin(rest, face) ? &band : rest;
        for (int corner = 0; to == &band && corner < 3; corner++)
            rest->vertices[face[corner]].tag |= VERTEX_SHARED;
        memmove(to->corners + 3 * (size_t)to->face_count++, face, sizeof(local_index[3]));
    }
    mark_shared(&band);
    if (mesh_drop_unused(&band, unit->scratch) && mesh_drop_unused(rest, unit->scratch) &&
        store_put_mesh(splitter->band, 0, 0, unit->order, &band))
        chunk_add(&splitter->rest, unit->order, rest);
}

static void thin_band(band_splitter *splitter, uint64_t wanted, arena *scratch)
{
    thinner thinner = {splitter->scene, .wanted = wanted};
    mesh *band = &thinner.band;
    if (!mesh_join(band, &splitter->rest.layout, store_read(splitter->band, 0, STORE_CONSUME, scratch), false,
                   scratch))
        return;
    mark_shared(band);
    thinner.points = mesh_points(band, scratch);
    thinner.pins = ARENA_NEW(scratch, pinned_point, band->vertex_count);
    thinner.first_corner = ARENA_NEW(scratch, uint32_t, band->vertex_count);
    thinner.next_corner = ARENA_NEW(scratch, uint32_t, 3 * (size_t)band->face_count);
    keyed *order = ARENA_NEW(scratch, keyed, 2 * (size_t)band->vertex_count + 1);
    if (arena_failed(scratch))
        return;
    find_classes(&thinner, order);
    link_corners(&thinner);
    while (thinner.placed_pins > wanted && thin_once(&thinner, order))
        continue;
    if (mesh_drop_unused(band, scratch))
        chunk_add(&splitter->rest, BAND_ORDER, band);
}

whittle_status thin_borders(distributed_mesh *mesh, const kept_scene *scene, uint64_t target)
{
    task *task = mesh->task;
    band_splitter splitter = {.scene = scene};
    cluster_map count = {count_band, &splitter, .access = CHUNK_KEEP};
    const uint64_t wanted = (uint64_t)(PINNED_SHARE * (double)target);
    if (!scene->has_links || map_clusters(mesh, &count) != WHITTLE_OK || count.totals.sums[0] <= wanted ||
        count.totals.sums[1] > FINAL_PASS_TRIANGLES)
        return task->error.status;
    splitter.band = store_create(task);
    distributed_open(&splitter.rest, task, &mesh->layout);
    map_clusters(mesh, &(cluster_map){split_chunk, &splitter, .access = CHUNK_CONSUME});
    if (store_exchange(task, splitter.band) == WHITTLE_OK && task->comm.rank == 0)
        thin_band(&splitter, wanted, &task->scratch);
    store_destroy(splitter.band);
    distributed_seal(&splitter.rest);
    distributed_replace(mesh, &splitter.rest);
    return task->error.status;
}
