#include "measure/surroundings.h"
#include "measure/geometry.h"
#include "mesh/rounding.h"

/* Steps keep a little nearer than they must, so that rounding cannot fail the result's check. */
static const double STEP_REACH = 0.98;

crossing_face crossing_face_of(const exact_face *face, contact kind, uint64_t key)
{
    crossing_face result = {.key = key, .kind = kind};
    for (int k = 0; k < 3; k++) {
        result.longest_edge =
            fmax(result.longest_edge, distance3(face->corners[k], face->corners[(k + 1) % 3]));
        result.centroid[k] = face->corners[0][k] / 3 + face->corners[1][k] / 3 + face->corners[2][k] / 3;
    }
    return result;
}

bool site_index_build(site_index *index, const crossing_face *sites, size_t count, arena *arena)
{
    mesh points; /* each as a face */
    if (!mesh_allocate(&points, layout_bare(&(layout){.doubles = true}), (uint32_t)count, (uint32_t)count,
                       arena))
        return false;
    for (local_index i = 0; i < count; i++) {
        points.vertices[i] = (vertex){{sites[i].centroid[0], sites[i].centroid[1], sites[i].centroid[2]}, i};
        for (size_t corner = 0; corner < 3; corner++)
            points.corners[3 * (size_t)i + corner] = i;
    }
    index->sites = sites;
    return mesh_tree_build(&index->index, &points, NULL, 0, arena);
}

bool is_at_site(const site_index *index, const crossing_face *face)
{
    const face_tree *tree = &index->index.tree;
    if (!tree->slot_count)
        return false;
    named_face around;
    for (int corner = 0; corner < 3; corner++) {
        const double *at = face->centroid,
                     shift = corner ? 1.001 * face->longest_edge : -1.001 * face->longest_edge;
        around.corners[corner] =
            named_point_in(&index->index.space, (double[]){at[0] + shift, at[1] + shift, at[2] + shift}, 0);
    }
    for (uint32_t left = SIMD_PICK(face_tree_find)(tree, &around, 1, 0); left--;) {
        const crossing_face *site = &index->sites[tree->faces[tree->found[left]]];
        if (site->kind >= face->kind && distance3(site->centroid, face->centroid) <= face->longest_edge)
            return true;
    }
    return false;
}

bool may_meet(const surroundings *around, const exact_face *a, const exact_face *b, contact kind)
{
    for (int i = 0; i < 2; i++) {
        crossing_face face = crossing_face_of(i ? b : a, kind, 0);
        face.longest_edge *= STEP_REACH;
        if (!is_at_site(&around->sites, &face))
            return false;
    }
    return true;
}

bool join_ghosts(mesh *joined, const mesh *cluster, const mesh *ghosts, arena *arena)
{
    if (!mesh_allocate(joined, layout_bare(cluster->layout), cluster->vertex_count + ghosts->vertex_count,
                       cluster->face_count + ghosts->face_count, arena))
        return false;
    memcpy(joined->vertices, cluster->vertices, cluster->vertex_count * sizeof(vertex));
    memcpy(joined->vertices + cluster->vertex_count, ghosts->vertices, ghosts->vertex_count * sizeof(vertex));
    for (local_index v = 0; v < cluster->vertex_count && !cluster->layout->doubles; v++)
        for (int axis = 0; axis < 3; axis++)
            joined->vertices[v].position[axis] = round_to_float(cluster->vertices[v].position[axis]);
    memcpy(joined->corners, cluster->corners, cluster->face_count * sizeof(local_index[3]));
    for (size_t corner = 0; corner < 3 * (size_t)ghosts->face_count; corner++)
        joined->corners[3 * (size_t)cluster->face_count + corner] =
            cluster->vertex_count + ghosts->corners[corner];
    return true;
}

typedef struct offence_search {
    const surroundings *around;
    mesh joined;
    bool *changed, *offends;
} offence_search;

static void note_offence(void *context, local_index a, local_index b, contact kind)
{
    offence_search *search = context;
    const exact_face first = exact_face_of(&search->joined, a), second = exact_face_of(&search->joined, b);
    if ((search->changed[a] || search->changed[b]) && !may_meet(search->around, &first, &second, kind))
        search->offends[a] = search->offends[b] = true;
}

uint32_t keep_offenders(const mesh *cluster, const surroundings *around, bool *changed, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const size_t all = (size_t)cluster->face_count + around->ghosts.face_count;
    offence_search search = {around, .changed = ARENA_ZEROED(scratch, bool, all),
                             .offends = ARENA_ZEROED(scratch, bool, all)};
    if (!join_ghosts(&search.joined, cluster, &around->ghosts, scratch))
        return 0;
    memcpy(search.changed, changed, cluster->face_count);
    const bool is_complete = find_contacts(&search.joined, search.changed, note_offence, &search, scratch);
    uint32_t count = 0;
    for (local_index face = 0; face < cluster->face_count; face++) {
        if (changed[face] && is_complete && !search.offends[face]) {
            const exact_face made = exact_face_of(cluster, face);
            changed[face] = around->territory && !around->holds(around->territory, made.corners, 3, 0);
        }
        count += changed[face];
    }
    arena_restore(scratch, mark);
    return count;
}
