#include "merge/snap.h"
#include "measure/geometry.h"
#include "measure/validity.h"
#include "mesh/adjacency.h"
#include "mesh/rounding.h"
#include <string.h>

/* Of a face's normal: the cosine of the most that it may turn, and the most in radians that all may by area.
 */
static const double LEAST_COSINE = 0.5, MOST_MEAN_TILT = 0.03;

/* With more damage than one face in FACES_PER_REPAIR, repairs take longer than a finer grid is worth. */
enum { FACES_PER_REPAIR = 32, FEW_REPAIRS = 16, SWEEPS = 6, LARGEST_FAN = 64 };

typedef double place[3];

typedef struct snapper {
    const mesh *cluster;
    double step;
    const local_index *points;
    place *exact, *rounded; /* of the latter, only the points' own count until the end */
    local_index *table;     /* points by place; one that has moved is listed again */
    size_t mask, listed;
    uint32_t *fan_starts, *fans; /* each point's corners */
    uint32_t *across; /* for each side, the face beyond it if the two could come to fold; or NO_INDEX */
} snapper;

static void normal_of(const snapper *snapper, place *places, size_t face, double normal[3])
{
    const local_index *corners = snapper->cluster->corners + 3 * face, *points = snapper->points;
    triangle_normal(places[points[corners[0]]], places[points[corners[1]]], places[points[corners[2]]],
                    normal);
}

/* The cosine by which a face has turned: 1 if it had no area, and 0 if it has lost it or made a new fold. */
static double turn_of(const snapper *snapper, size_t face, double *area)
{
    double old[3], new[3], other[3];
    normal_of(snapper, snapper->exact, face, old);
    normal_of(snapper, snapper->rounded, face, new);
    *area = sqrt(dot3(old, old));
    for (const uint32_t *across = snapper->across + 3 * face; across < snapper->across + 3 * face + 3;
         across++) {
        if (*across == NO_INDEX)
            continue;
        normal_of(snapper, snapper->rounded, *across, other);
        if (cosine3(new, other) < FOLD_COSINE)
            return 0;
    }
    return *area == 0 ? 1 : cosine3(old, new);
}

static bool is_damaged(const snapper *snapper, size_t face)
{
    return turn_of(snapper, face, &(double){0}) < LEAST_COSINE;
}

/* Two faces that each turn by under 60 degrees can fold only if they were over 50 degrees apart. */
static bool find_sharp_edges(snapper *snapper, arena *scratch)
{
    const mesh *cluster = snapper->cluster;
    snapper->across = ARENA_NEW(scratch, uint32_t, 3 * (size_t)cluster->face_count);
    const arena_mark mark = arena_save(scratch);
    place *normals = ARENA_NEW(scratch, place, cluster->face_count);
    edge_rings rings;
    if (!normals || !edge_rings_build(&rings, cluster, scratch))
        return false;
    for (size_t face = 0; face < cluster->face_count; face++) {
        normal_of(snapper, snapper->exact, face, normals[face]);
        const double length = sqrt(dot3(normals[face], normals[face]));
        for (int axis = 0; length > 0 && axis < 3; axis++)
            normals[face][axis] /= length;
    }
    for (uint32_t side = 0; side < 3 * cluster->face_count; side++) {
        const uint32_t other = rings.next[side];
        const double cosine = dot3(normals[side / 3], normals[other / 3]);
        snapper->across[side] =
            rings.next[other] == side && cosine < 0.65 && cosine >= FOLD_COSINE ? other / 3 : NO_INDEX;
    }
    arena_restore(scratch, mark);
    return true;
}

static bool is_same_place(const place a, const place b)
{
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

/* A point from elsewhere that has come to the same place, so that a reader would weld them; or NO_INDEX.
 * `slot` gets the place's free slot, or that of a point which was at the same place before too, and stands
 * for this one. */
static local_index find_intruder(const snapper *snapper, local_index point, size_t *slot)
{
    const double *at = snapper->rounded[point];
    for (*slot = welded_id(at) & snapper->mask; snapper->table[*slot] != NO_INDEX;
         *slot = (*slot + 1) & snapper->mask) {
        const local_index other = snapper->table[*slot];
        if (other != point && is_same_place(snapper->rounded[other], at))
            return is_same_place(snapper->exact[other], snapper->exact[point]) ? NO_INDEX : other;
    }
    return NO_INDEX;
}

static local_index list_point(snapper *snapper, local_index point)
{
    size_t slot = 0;
    const local_index intruder = find_intruder(snapper, point, &slot);
    while (intruder != NO_INDEX && snapper->table[slot] != NO_INDEX)
        slot = (slot + 1) & snapper->mask;
    if (snapper->table[slot] == NO_INDEX) {
        snapper->table[slot] = point;
        snapper->listed++;
    }
    return intruder;
}

static bool build_fans(snapper *snapper, arena *scratch)
{
    const mesh *cluster = snapper->cluster;
    uint32_t *starts = snapper->fan_starts = ARENA_ZEROED(scratch, uint32_t, cluster->vertex_count + 2);
    snapper->fans = ARENA_NEW(scratch, uint32_t, 3 * (size_t)cluster->face_count);
    if (arena_failed(scratch))
        return false;
    for (uint32_t corner = 0; corner < 3 * cluster->face_count; corner++)
        starts[snapper->points[cluster->corners[corner]] + 2]++;
    for (local_index v = 0; v < cluster->vertex_count; v++)
        starts[v + 2] += starts[v + 1];
    for (uint32_t corner = 0; corner < 3 * cluster->face_count; corner++)
        snapper->fans[starts[snapper->points[cluster->corners[corner]] + 1]++] = corner;
    return true;
}

static bool may_move(const snapper *snapper, local_index point)
{
    return !(snapper->cluster->vertices[point].tag & VERTEX_LOCKED) &&
           snapper->fan_starts[point + 1] - snapper->fan_starts[point] <= LARGEST_FAN;
}

static uint32_t damage_around(const snapper *snapper, local_index point)
{
    uint32_t damage = find_intruder(snapper, point, &(size_t){0}) != NO_INDEX;
    for (uint32_t i = snapper->fan_starts[point]; i < snapper->fan_starts[point + 1]; i++)
        damage += is_damaged(snapper, snapper->fans[i] / 3);
    return damage;
}

static double squared_move(const snapper *snapper, local_index point)
{
    double square = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double part = snapper->rounded[point][axis] - snapper->exact[point][axis];
        square += part * part;
    }
    return square;
}

/* Far from the origin, floats are coarser than the grid. */
static double storable(const snapper *snapper, double value)
{
    return snapper->cluster->layout->doubles ? value : round_to_float(value);
}

/* Moves a point to whichever of the 27 places around it has the least damage, and of those the nearest. */
static void repair(snapper *snapper, local_index point)
{
    uint32_t least = may_move(snapper, point) ? damage_around(snapper, point) : 0;
    if (!least || 4 * snapper->listed > 3 * snapper->mask)
        return;
    double *at = snapper->rounded[point];
    place best = {at[0], at[1], at[2]};
    double nearest = INFINITY;
    for (int candidate = 0; candidate < 27; candidate++) {
        for (int axis = 0, rest = candidate; axis < 3; axis++, rest /= 3)
            at[axis] = storable(snapper, on_grid(snapper->exact[point][axis], snapper->step) +
                                             (rest % 3 - 1) * snapper->step);
        const double square = squared_move(snapper, point);
        if (!least && square >= nearest)
            continue;
        const uint32_t damage = damage_around(snapper, point);
        if (damage < least || (damage == least && square < nearest)) {
            least = damage;
            nearest = square;
            memcpy(best, at, sizeof best);
        }
    }
    memcpy(at, best, sizeof best);
    list_point(snapper, point);
}

/* Marks the points of damaged faces, and crowded points. Gives the number of those faces and points, or
 * UINT32_MAX for stairs. */
static uint32_t mark_damage(snapper *snapper, bool *marks)
{
    const mesh *cluster = snapper->cluster;
    const uint32_t most = cluster->face_count / FACES_PER_REPAIR + FEW_REPAIRS;
    uint32_t count = 0;
    double whole = 0, tilt = 0;
    for (size_t face = 0; face < cluster->face_count; face++) {
        double area = 0;
        const double cosine = turn_of(snapper, face, &area);
        whole += area;
        tilt += area * sqrt(fmax(1 - cosine * cosine, 0));
        count += cosine < LEAST_COSINE;
        for (size_t k = 0; cosine < LEAST_COSINE && k < 3; k++)
            marks[snapper->points[cluster->corners[3 * face + k]]] = true;
    }
    for (local_index v = 0; v < cluster->vertex_count && count <= most; v++) {
        const local_index intruder = snapper->points[v] == v ? list_point(snapper, v) : NO_INDEX;
        if (intruder != NO_INDEX) {
            marks[v] = marks[intruder] = true;
            count++;
        }
    }
    return tilt <= MOST_MEAN_TILT * whole && count <= most ? count : UINT32_MAX;
}

/* A repair can pass damage on to a neighbour, so it marks those for the next sweep. */
static bool repair_marked(snapper *snapper, bool *marks)
{
    const mesh *cluster = snapper->cluster;
    for (int sweep = 0; sweep <= SWEEPS; sweep++) {
        bool is_sound = true;
        for (local_index v = 0; v < cluster->vertex_count; v++) {
            marks[v] = marks[v] && damage_around(snapper, v);
            if (!marks[v])
                continue;
            is_sound = false;
            repair(snapper, v);
            for (uint32_t i = snapper->fan_starts[v]; i < snapper->fan_starts[v + 1]; i++)
                for (size_t k = 0; k < 3; k++)
                    marks[snapper->points[cluster->corners[snapper->fans[i] / 3 * 3 + k]]] = true;
        }
        if (is_sound)
            return true;
    }
    return false;
}

static bool is_near_lock(const snapper *snapper, local_index point)
{
    const mesh *cluster = snapper->cluster;
    uint64_t tags = 0;
    for (uint32_t i = snapper->fan_starts[point]; i < snapper->fan_starts[point + 1]; i++)
        for (size_t k = 0; k < 3; k++)
            tags |= cluster->vertices[cluster->corners[snapper->fans[i] - snapper->fans[i] % 3 + k]].tag;
    return tags & VERTEX_LOCKED;
}

static snap_result undo_damage(snapper *snapper, arena *scratch)
{
    const mesh *cluster = snapper->cluster;
    snapper->mask = hash_table_size(cluster->vertex_count + FEW_REPAIRS * SWEEPS) - 1;
    snapper->table = ARENA_NEW(scratch, local_index, snapper->mask + 1);
    bool *marks = ARENA_ZEROED(scratch, bool, cluster->vertex_count);
    if (!find_sharp_edges(snapper, scratch))
        return (snap_result){0};
    memset(snapper->table, 0xff, (snapper->mask + 1) * sizeof *snapper->table);
    const uint32_t damage = mark_damage(snapper, marks);
    if (!damage || damage == UINT32_MAX || !build_fans(snapper, scratch))
        return (snap_result){.is_sound = !damage};
    if (repair_marked(snapper, marks))
        return (snap_result){.is_sound = true};
    for (local_index v = 0; v < cluster->vertex_count; v++)
        if (marks[v] && damage_around(snapper, v) && !is_near_lock(snapper, v))
            return (snap_result){0};
    return (snap_result){.needs_locked = true};
}

snap_result snap_to_grid(mesh *cluster, double step, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const uint32_t remainder = cluster->layout->width - REMAINDER_WORDS;
    snapper snapper = {cluster, step, .exact = ARENA_NEW(scratch, place, cluster->vertex_count),
                       .rounded = ARENA_NEW(scratch, place, cluster->vertex_count)};
    snapper.points = mesh_points(cluster, scratch);
    if (arena_failed(scratch))
        return (snap_result){0};
    for (local_index v = 0; v < cluster->vertex_count; v++)
        for (uint32_t axis = 0; axis < 3; axis++) {
            const double given = cluster->vertices[v].position[axis];
            snapper.exact[v][axis] = given + mesh_row(cluster, v)[remainder + axis].real;
            snapper.rounded[v][axis] = on_grid(given, step);
        }
    snap_result result = undo_damage(&snapper, scratch);
    for (local_index v = 0; v < cluster->vertex_count; v++) {
        const double *rounded = snapper.rounded[snapper.points[v]];
        for (uint32_t axis = 0; axis < 3; axis++) {
            cluster->vertices[v].position[axis] = rounded[axis];
            mesh_row(cluster, v)[remainder + axis].real =
                (float)(snapper.exact[v][axis] - rounded[axis] + 0.0);
        }
        result.moved = fmax(result.moved, squared_move(&snapper, snapper.points[v]));
    }
    result.moved = sqrt(result.moved);
    arena_restore(scratch, mark);
    return result;
}
