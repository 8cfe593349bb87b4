/* Prepares a cluster for the zipper, and splits the result into a finished and a pending part. */
#include "simplify/cracks/cracks.h"
#include "measure/geometry.h"
#include "mesh/adjacency.h"
#include "simplify/cracks/boundary.h"
#include "simplify/cracks/fenced.h"
#include <string.h>

/* Colours and normals that differ by less than this are one value, seen twice. More is a seam, and stays. */
static const float SAME_COLOR = 0.25f, SAME_NORMAL = 0.4f;

/* Pairs to look at, for each open point. It keeps the time linear where every border is near every other. */
enum { EFFORT_PER_POINT = 8000 };

/* Adds or drops the mark, as the two layouts ask. */
static void copy_vertex(mesh *to, local_index place, const mesh *from, local_index vertex)
{
    const uint32_t width = to->layout->width;
    to->vertices[place] = from->vertices[vertex];
    for (uint32_t word = 0; word < width; word++)
        mesh_row(to, place)[word] =
            word < from->layout->width ? mesh_row(from, vertex)[word] : (attribute_word){0};
}

static bool boundary_open(boundary *boundary, const mesh *cluster, const crack_rule *rule, uint32_t splits,
                          arena *arena)
{
    const uint32_t vertices = cluster->vertex_count + splits, faces = cluster->face_count + splits;
    const local_index *points = mesh_points(cluster, arena);
    *boundary = (struct boundary){.rule = rule,
                                  .reach = rule->reach,
                                  .spare_splits = splits,
                                  .point_of = ARENA_NEW(arena, local_index, vertices),
                                  .places = arena_take(arena, vertices, sizeof *boundary->places),
                                  .joined = ARENA_ZEROED(arena, bool, vertices),
                                  .first_corner = ARENA_NO_INDICES(arena, vertices),
                                  .next_corner = ARENA_NEW(arena, uint32_t, 3 * (size_t)faces)};
    if (!mesh_allocate(&boundary->mesh, &rule->marked, vertices, faces, arena))
        return false;
    boundary->mesh.vertex_count = cluster->vertex_count;
    boundary->mesh.face_count = cluster->face_count;
    for (local_index v = 0; v < cluster->vertex_count; v++) {
        copy_vertex(&boundary->mesh, v, cluster, v);
        memcpy(boundary->places[v], cluster->vertices[v].position, sizeof boundary->places[v]);
        boundary->point_of[v] = points[v];
    }
    for (uint32_t corner = 0; corner < 3 * cluster->face_count; corner++) {
        uint32_t *first = &boundary->first_corner[points[cluster->corners[corner]]];
        boundary->mesh.corners[corner] = cluster->corners[corner];
        boundary->next_corner[corner] = *first;
        *first = corner;
    }
    return true;
}

/* The points of the sides that have no partner in the cluster. NULL on failure. */
static local_index *list_open_points(const mesh *cluster, uint32_t *count, arena *arena)
{
    local_index *points = ARENA_ZEROED(arena, local_index, cluster->vertex_count);
    const arena_mark mark = arena_save(arena);
    edge_rings rings;
    if (!points || !edge_rings_build(&rings, cluster, arena))
        return NULL;
    for (size_t side = 0; side < 3 * (size_t)cluster->face_count; side++)
        if (rings.next[side] == side)
            points[rings.corners[side]] = points[rings.corners[side_end(side)]] = 1;
    arena_restore(arena, mark);
    for (local_index v = 0; v < cluster->vertex_count; v++)
        if (points[v])
            points[(*count)++] = v;
    return points;
}

static void share_values(const layout *layout, const attribute_word *kept, attribute_word *row)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        bool same =
            at->kind == ATTRIBUTE_FIELD || at->kind == ATTRIBUTE_COLOR || at->kind == ATTRIBUTE_NORMAL;
        for (uint32_t word = at->offset; at->kind != ATTRIBUTE_FIELD && word < at->offset + at->width; word++)
            same &= fabsf(kept[word].real - row[word].real) <
                    (at->kind == ATTRIBUTE_COLOR ? SAME_COLOR : SAME_NORMAL);
        if (same)
            memmove(row + at->offset, kept + at->offset, at->width * sizeof *row);
    }
}

/* Gives the vertices of each joined point its place, its id and its largest drift. */
static void apply_joins(boundary *boundary)
{
    mesh *mesh = &boundary->mesh;
    for (local_index point = 0; point < mesh->vertex_count; point++) {
        if (!boundary->joined[point])
            continue;
        const double *place = boundary->places[point];
        double drift = 0;
        for (uint32_t at = boundary->first_corner[point]; at != NO_INDEX; at = boundary->next_corner[at])
            drift = fmax(drift,
                         *mark_of(mesh, mesh->corners[at]) + distance3(corner_position(mesh, 0, at), place));
        const vertex joined = {{place[0], place[1], place[2]}, mesh->vertices[point].tag | VERTEX_SHARED};
        for (uint32_t at = boundary->first_corner[point]; at != NO_INDEX; at = boundary->next_corner[at]) {
            const local_index v = mesh->corners[at];
            mesh->vertices[v] = joined;
            share_values(mesh->layout, mesh_row(mesh, point), mesh_row(mesh, v));
            *mark_of(mesh, v) = nextafterf((float)drift, INFINITY);
        }
    }
}

static bool is_pending(const boundary *boundary, size_t face, const bool *pending)
{
    return pending[corner_point(boundary, 3 * face)] || pending[corner_point(boundary, 3 * face + 1)] ||
           pending[corner_point(boundary, 3 * face + 2)];
}

/* A locked point may be open in another cluster, so it stays pending, with all its faces. The other corners
 * of those faces will be in both parts. */
static void finish_points(boundary *boundary, const local_index *open_points, uint32_t count, bool *pending)
{
    mesh *mesh = &boundary->mesh;
    open_sides sides;
    for (uint32_t i = 0; i < count; i++)
        pending[open_points[i]] = boundary_open_sides(boundary, open_points[i], &sides);
    for (local_index v = 0; v < mesh->vertex_count; v++)
        pending[v] |= mesh->vertices[v].tag & VERTEX_LOCKED && !mark_is_finished(*mark_of(mesh, v));
    for (size_t face = 0; face < mesh->face_count; face++)
        for (size_t corner = 3 * face; corner < 3 * face + 3 && is_pending(boundary, face, pending); corner++)
            mesh->vertices[mesh->corners[corner]].tag |= VERTEX_SHARED;
}

/* Joining the submeshes of a cluster forgets that a finished point has faces elsewhere. */
static void restore_sharing(mesh *marked)
{
    for (local_index v = 0; v < marked->vertex_count; v++)
        marked->vertices[v].tag |= mark_is_finished(*mark_of(marked, v)) ? VERTEX_SHARED : 0;
}

static bool take_part(const boundary *boundary, const bool *pending, bool wanted, mesh *part, arena *arena)
{
    const mesh *whole = &boundary->mesh;
    local_index *numbers = ARENA_ZEROED(arena, local_index, whole->vertex_count);
    if (!mesh_allocate(part, wanted ? &boundary->rule->marked : boundary->rule->plain, whole->vertex_count,
                       whole->face_count, arena))
        return false;
    part->vertex_count = part->face_count = 0;
    for (size_t face = 0; face < whole->face_count; face++) {
        if (is_pending(boundary, face, pending) != wanted)
            continue;
        local_index *corners = part->corners + 3 * (size_t)part->face_count++;
        for (size_t corner = 0; corner < 3; corner++) {
            const local_index v = whole->corners[3 * face + corner];
            if (!numbers[v]) {
                copy_vertex(part, part->vertex_count, whole, v);
                part->error = fmax(part->error, fabsf(*mark_of(whole, v)));
                if (wanted && !pending[boundary->point_of[v]])
                    *mark_of(part, part->vertex_count) = -fabsf(*mark_of(whole, v));
                numbers[v] = ++part->vertex_count;
            }
            corners[corner] = numbers[v] - 1;
        }
    }
    return true;
}

/* Each try locks the points whose joins failed in the one before. The last of these locks all. Chosen. */
enum { MOST_TRIES = 12 };

bool close_cracks(mesh *cluster, const crack_rule *rule, const surroundings *around, bool last, arena *arena,
                  closed_cluster *closed)
{
    uint32_t count = 0;
    const local_index *open_points = last ? NULL : list_open_points(cluster, &count, arena);
    bool *pending =
        arena_take_filled(arena, (size_t)cluster->vertex_count + count, sizeof(bool), around && !last);
    boundary boundary;
    int64_t effort_left;
    const arena_mark mark = arena_save(arena);
    for (int try = 1;; try++, arena_restore(arena, mark)) {
        if (arena_failed(arena) || !boundary_open(&boundary, cluster, rule, count, arena))
            return false;
        effort_left = (int64_t)EFFORT_PER_POINT * (count + MOST_SECTORS);
        boundary.effort_left = &effort_left;
        restore_sharing(&boundary.mesh);
        if (!last) {
            zip_cracks(&boundary, open_points, count, arena);
            apply_joins(&boundary);
        }
        if (!around || !lock_offending_joins(cluster, &boundary, around, try == MOST_TRIES, arena))
            break;
    }
    if (!last && !around)
        finish_points(&boundary, open_points, count, pending);
    closed->joins = boundary.joins;
    closed->is_tangled = effort_left < 0;
    closed->was_cramped = boundary.reach < rule->reach;
    return take_part(&boundary, pending, true, &closed->pending, arena) &&
           take_part(&boundary, pending, false, &closed->finished, arena);
}
