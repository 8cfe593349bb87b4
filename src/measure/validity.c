#include "measure/validity.h"
#include "measure/geometry.h"
#include "mesh/adjacency.h"
#include "mesh/sort.h"
#include <string.h>

typedef struct unit_normal {
    float xyz[3]; /* zero for a face without area */
} unit_normal;

typedef struct mesh_view {
    const mesh *mesh;
    edge_rings rings;
    unit_normal *normals;
    bool *on_border; /* by point */
} mesh_view;

static void add_edge(validity *counts, size_t face_count, bool same_way, const float a[3], const float b[3])
{
    counts->edges++;
    counts->open_edges += face_count == 1;
    counts->nonmanifold_edges += face_count > 2;
    counts->misoriented_edges += face_count == 2 && same_way;
    counts->folds += face_count == 2 && a[0] * b[0] + a[1] * b[1] + a[2] * b[2] < FOLD_COSINE;
}

static void add_faces(validity *counts, const mesh_view *view)
{
    counts->faces += view->mesh->face_count;
    for (size_t face = 0; face < view->mesh->face_count; face++) {
        double normal[3];
        face_normal(view->mesh, face, normal);
        const double length = sqrt(dot3(normal, normal)), scale = length > 0 ? 1 / length : 0;
        counts->degenerate_faces += length == 0;
        view->normals[face] = (unit_normal){
            {(float)(normal[0] * scale), (float)(normal[1] * scale), (float)(normal[2] * scale)}};
    }
}

static bool side_on_border(const mesh_view *view, size_t side)
{
    const local_index *corners = view->rings.corners;
    return view->on_border[corners[side]] && view->on_border[corners[side_end(side)]];
}

static bool face_on_border(const mesh_view *view, size_t face)
{
    return side_on_border(view, 3 * face) && side_on_border(view, 3 * face + 1);
}

static void add_inner_edges(validity *counts, const mesh_view *view)
{
    const uint32_t *next = view->rings.next, side_count = 3 * view->mesh->face_count;
    const local_index *corners = view->rings.corners;
    validity sum = *counts;
    for (uint32_t side = 0; side < side_count; side++) {
        const uint32_t other = next[side];
        if (other >= side && !side_on_border(view, side))
            add_edge(&sum, other == side ? 1 : 2 + (next[other] != side), corners[side] == corners[other],
                     view->normals[side / 3].xyz, view->normals[other / 3].xyz);
    }
    *counts = sum;
}

static uint64_t face_key(uint64_t a, uint64_t b, uint64_t c)
{
    return hash_mix(a + 1) + hash_mix(b + 1) + hash_mix(c + 1);
}

/* A duplicate's first edge is non-manifold, or leads to a face on the same points. Only those are sorted. */
static void add_inner_duplicates(validity *counts, const mesh_view *view, arena *scratch)
{
    const uint32_t *next = view->rings.next, face_count = view->mesh->face_count;
    const arena_mark mark = arena_save(scratch);
    keyed *suspects = ARENA_NEW(scratch, keyed, 2 * (size_t)face_count);
    size_t count = 0;
    for (size_t face = 0; face < face_count && suspects; face++) {
        const local_index *own = &view->rings.corners[3 * face];
        const size_t other = next[3 * face];
        const local_index *beside = &view->rings.corners[other / 3 * 3];
        const bool alike = own[0] + own[1] + own[2] == beside[0] + beside[1] + beside[2];
        if ((alike || next[other] != 3 * face) && !face_on_border(view, face))
            suspects[count++] = (keyed){face_key(own[0], own[1], own[2]), face};
    }
    if (count)
        sort_keyed(suspects, suspects + count, count);
    for (size_t i = 1; i < count; i++)
        counts->duplicate_faces += suspects[i].key == suspects[i - 1].key;
    arena_restore(scratch, mark);
}

static void add_mark(border_marks *marks, local_index anchor, border_mark mark)
{
    marks->anchors[marks->count] = anchor;
    marks->items[marks->count++] = mark;
}

static void mark_face(const mesh_view *view, size_t face, border_marks *marks)
{
    const local_index *corners = &view->rings.corners[3 * face];
    uint64_t keys[3];
    size_t least = 0;
    for (size_t i = 0; i < 3; i++) {
        keys[i] = point_key(&view->mesh->vertices[corners[i]]);
        least = keys[i] < keys[least] ? i : least;
    }
    for (size_t from = 0; from < 3; from++) {
        const size_t to = side_end(from);
        const bool rising = keys[from] < keys[to];
        border_mark mark = {
            hash_mix(keys[from]) + hash_mix(keys[to]), {0}, rising ? MARK_RISING_SIDE : MARK_FALLING_SIDE};
        memcpy(mark.normal, view->normals[face].xyz, sizeof mark.normal);
        if (side_on_border(view, 3 * face + from))
            add_mark(marks, corners[rising ? from : to], mark);
    }
    if (face_on_border(view, face))
        add_mark(marks, corners[least], (border_mark){face_key(keys[0], keys[1], keys[2]), {0}, MARK_FACE});
}

static int border_corner_count(const mesh_view *view, size_t face)
{
    const local_index *corners = &view->rings.corners[3 * face];
    return view->on_border[corners[0]] + view->on_border[corners[1]] + view->on_border[corners[2]];
}

/* Counts the points that are not on the border, and marks all that is. */
static void mark_border(validity *counts, const mesh_view *view, arena *arena, border_marks *marks)
{
    const mesh *mesh = view->mesh;
    bool *used = ARENA_ZEROED(arena, bool, mesh->vertex_count);
    size_t room = 0;
    for (size_t face = 0; face < mesh->face_count && used; face++) {
        for (size_t corner = 3 * face; corner < 3 * face + 3; corner++)
            used[view->rings.corners[corner]] = true;
        room += (size_t[]){0, 0, 1, 4}[border_corner_count(view, face)];
    }
    for (local_index v = 0; v < mesh->vertex_count; v++)
        room += view->on_border[v];
    *marks = (border_marks){ARENA_NEW(arena, border_mark, room), ARENA_NEW(arena, local_index, room), 0};
    if (arena_failed(arena))
        return;
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        if (used[v] && view->on_border[v])
            add_mark(marks, v, (border_mark){point_key(&mesh->vertices[v]), {0}, MARK_POINT});
        else
            counts->points += used[v];
    }
    for (size_t face = 0; face < mesh->face_count && room; face++)
        if (border_corner_count(view, face) > 1)
            mark_face(view, face, marks);
}

static bool add_mesh(validity *counts, const mesh *mesh, uint64_t border_flag, arena *arena,
                     border_marks *marks)
{
    mesh_view view = {mesh,
                      {0},
                      ARENA_NEW(arena, unit_normal, mesh->face_count),
                      ARENA_NEW(arena, bool, mesh->vertex_count)};
    if (!edge_rings_build(&view.rings, mesh, arena))
        return false;
    for (local_index v = 0; v < mesh->vertex_count; v++)
        view.on_border[v] = mesh->vertices[v].tag & border_flag;
    add_faces(counts, &view);
    add_inner_edges(counts, &view);
    add_inner_duplicates(counts, &view, arena);
    mark_border(counts, &view, arena, marks);
    return !arena_failed(arena);
}

bool validity_add_cluster(validity *counts, const mesh *cluster, arena *arena, border_marks *marks)
{
    return add_mesh(counts, cluster, VERTEX_LOCKED, arena, marks);
}

bool validity_count(const mesh *mesh, arena *scratch, validity *counts)
{
    const arena_mark mark = arena_save(scratch);
    border_marks none;
    *counts = (validity){0};
    const bool counted = add_mesh(counts, mesh, 0, scratch, &none);
    arena_restore(scratch, mark);
    return counted;
}

bool validity_add_marks(validity *counts, const border_mark *marks, size_t count, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    keyed *order = ARENA_NEW(scratch, keyed, 2 * count);
    if (arena_failed(scratch))
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){marks[i].key, i};
    sort_keyed(order, order + count, count);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && order[end].key == order[begin].key)
            end++;
        const border_mark *first = &marks[order[begin].value], *last = &marks[order[end - 1].value];
        if (first->kind == MARK_POINT)
            counts->points++;
        else if (first->kind == MARK_FACE)
            counts->duplicate_faces += end - begin - 1;
        else
            add_edge(counts, end - begin, first->kind == last->kind, first->normal, last->normal);
    }
    arena_restore(scratch, mark);
    return true;
}
