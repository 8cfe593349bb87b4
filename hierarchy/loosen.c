/* Vertex merging in the manner of Rossignac and Borrel, "Multi-resolution 3D approximations for rendering
 * complex scenes", 1993, but along edges. */
#include "hierarchy/loosen.h"
#include "mesh/hash.h"
#include "mesh/sort.h"
#include <string.h>

static bool is_locked(const mesh *mesh, local_index v)
{
    return mesh->vertices[v].tag & VERTEX_LOCKED;
}

static uint64_t length_key(const vertex *a, const vertex *b)
{
    const double x = a->position[0] - b->position[0], y = a->position[1] - b->position[1],
                 z = a->position[2] - b->position[2];
    return (attribute_word){.real = (float)(x * x + y * y + z * z)}.label;
}

/* Sets `into[point]` for at most `wanted` points, of which no two share an end. Returns how many. */
static uint32_t choose_merges(const mesh *mesh, const local_index *points, uint32_t wanted, local_index *into,
                              arena *scratch)
{
    const size_t corners = 3 * (size_t)mesh->face_count;
    keyed *edges = ARENA_NEW(scratch, keyed, 2 * corners);
    uint8_t *used = ARENA_ZEROED(scratch, uint8_t, mesh->vertex_count);
    if (arena_failed(scratch))
        return 0;
    size_t count = 0;
    for (size_t corner = 0; corner < corners; corner++) {
        const local_index a = points[mesh->corners[corner]];
        const local_index b = points[mesh->corners[corner % 3 == 2 ? corner - 2 : corner + 1]];
        if (!is_locked(mesh, a) || !is_locked(mesh, b))
            edges[count++] = (keyed){length_key(&mesh->vertices[a], &mesh->vertices[b]),
                                     is_locked(mesh, a) ? (uint64_t)b << 32 | a : (uint64_t)a << 32 | b};
    }
    sort_keyed(edges, edges + count, count);
    uint32_t merges = 0;
    for (size_t i = 0; i < (count + 3) / 4 && merges < wanted; i++) {
        const local_index from = (local_index)(edges[i].value >> 32), to = (local_index)edges[i].value;
        if (used[from] || into[to] != to)
            continue;
        used[from] = used[to] = 1;
        into[from] = to;
        merges++;
    }
    return merges;
}

/* A face's points in rising order, and whether that reverses it. */
typedef struct face_key {
    local_index points[3];
    uint32_t reversed;
} face_key;

static face_key key_of(local_index a, local_index b, local_index c)
{
    face_key key = {{a, b, c}, 0};
    for (int step = 0; step < 3; step++) {
        local_index *pair = key.points + step % 2;
        if (pair[0] > pair[1]) {
            memcpy(pair, (local_index[2]){pair[1], pair[0]}, sizeof(local_index[2]));
            key.reversed ^= 1;
        }
    }
    return key;
}

/* Marks the faces that lose their area, and pairs that come to lie back to back. Returns how many stay. */
static uint32_t find_lost_faces(const mesh *mesh, const local_index *points, const local_index *into,
                                uint8_t *lost, arena *scratch)
{
    const size_t mask = hash_table_size(mesh->face_count) - 1;
    face_key *keys = ARENA_NEW(scratch, face_key, mesh->face_count);
    uint32_t *table = ARENA_ZEROED(scratch, uint32_t, mask + 1); /* one more than a face */
    uint32_t kept = 0;
    for (uint32_t face = 0; face < mesh->face_count && !arena_failed(scratch); face++) {
        const local_index *corners = mesh->corners + 3 * (size_t)face;
        keys[face] = key_of(into[points[corners[0]]], into[points[corners[1]]], into[points[corners[2]]]);
        const local_index *at = keys[face].points;
        lost[face] = at[0] == at[1] || at[1] == at[2];
        if (lost[face])
            continue;
        size_t slot = hash_mix(hash_mix((uint64_t)at[0] << 32 | at[1]) + at[2]) & mask;
        while (table[slot] && memcmp(keys[table[slot] - 1].points, at, sizeof keys->points) != 0)
            slot = (slot + 1) & mask;
        const uint32_t twin = table[slot] - 1;
        if (table[slot] && !lost[twin] && keys[twin].reversed != keys[face].reversed) {
            lost[face] = lost[twin] = 1;
            kept--;
        } else {
            table[slot] = face + 1;
            kept++;
        }
    }
    return kept;
}

/* A vertex gives way to one that shares a face with it, and so its side of any seam. Others take the new
 * place and keep their rows. */
static void merge_vertices(mesh *mesh, const local_index *points, const local_index *into,
                           const uint8_t *lost, local_index *replacement)
{
    for (local_index v = 0; v < mesh->vertex_count; v++)
        replacement[v] = mesh->layout->width ? v : into[v];
    for (const local_index *face = mesh->corners; face < mesh->corners + 3 * (size_t)mesh->face_count;
         face += 3)
        for (int from = 0; from < 3; from++)
            for (int to = 0; to < 3; to++)
                if (to != from && into[points[face[from]]] == points[face[to]])
                    replacement[face[from]] = face[to];
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        if (into[points[v]] != points[v] && replacement[v] == v) {
            mesh->vertices[into[points[v]]].tag |= VERTEX_SHARED;
            mesh->vertices[v] = mesh->vertices[into[points[v]]];
        }
    }
    local_index *end = mesh->corners;
    for (size_t corner = 0; corner < 3 * (size_t)mesh->face_count; corner++)
        if (!lost[corner / 3])
            *end++ = replacement[mesh->corners[corner]];
    mesh->face_count = (uint32_t)(end - mesh->corners) / 3;
}

/* For a group that any merge would wipe out, such as many pages on one spine. Its first face, from both
 * sides, has no border. */
static void keep_one_leaf(mesh *mesh)
{
    memcpy(mesh->corners + 3, (local_index[3]){mesh->corners[2], mesh->corners[1], mesh->corners[0]},
           sizeof(local_index[3]));
    mesh->face_count = 2;
}

/* False when nothing could be merged. */
static bool loosen_once(mesh *group, uint32_t target, arena *scratch)
{
    const local_index *points = mesh_points(group, scratch);
    local_index *into = ARENA_NEW(scratch, local_index, group->vertex_count);
    local_index *replacement = ARENA_NEW(scratch, local_index, group->vertex_count);
    uint8_t *lost = ARENA_NEW(scratch, uint8_t, group->face_count);
    if (arena_failed(scratch))
        return false;
    for (local_index v = 0; v < group->vertex_count; v++)
        into[v] = v;
    /* A merge removes the four faces of a smallest island. */
    if (!choose_merges(group, points, (group->face_count - target + 3) / 4, into, scratch))
        return false;
    if (find_lost_faces(group, points, into, lost, scratch))
        merge_vertices(group, points, into, lost, replacement);
    else if (group->face_count > 2)
        keep_one_leaf(group);
    else
        return false;
    return mesh_drop_unused(group, scratch);
}

bool loosen(mesh *group, uint32_t target, arena *scratch)
{
    for (bool merged = true; merged && group->face_count > target;) {
        const arena_mark mark = arena_save(scratch);
        merged = loosen_once(group, target, scratch);
        arena_restore(scratch, mark);
    }
    return !arena_failed(scratch);
}
