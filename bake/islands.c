#include "bake/islands.h"
#include "bake/plane.h"
#include <string.h>

bool islands_open(island_finder *finder, const mesh *mesh, arena *arena)
{
    *finder = (island_finder){mesh, layout_find(mesh->layout, ATTRIBUTE_TEXCOORD, NULL),
                              .is_seam = ARENA_NEW(arena, bool, 3 * (size_t)mesh->face_count),
                              .is_seen = ARENA_ZEROED(arena, bool, mesh->face_count),
                              .faces = ARENA_NEW(arena, uint32_t, mesh->face_count)};
    const attribute *material = layout_find(mesh->layout, ATTRIBUTE_MATERIAL, NULL);
    if (!edge_rings_build(&finder->rings, mesh, arena))
        return false;
    for (uint32_t side = 0; side < 3 * mesh->face_count; side++) {
        const uint64_t tags =
            mesh->vertices[mesh->corners[side]].tag | mesh->vertices[mesh->corners[side_end(side)]].tag;
        finder->is_seam[side] =
            tags & VERTEX_SHARED && (is_seam(mesh, &finder->rings, side, finder->texcoord) ||
                                     is_seam(mesh, &finder->rings, side, material));
    }
    return true;
}

static bool is_cluster_border(const island_finder *finder, uint32_t side)
{
    const mesh *mesh = finder->mesh;
    return finder->rings.next[side] == side && mesh->vertices[mesh->corners[side]].tag &
                                                   mesh->vertices[mesh->corners[side_end(side)]].tag &
                                                   VERTEX_LOCKED;
}

/* Adds the face across a side to the list, if it is of the same island and not seen yet. */
static void reach_across(island_finder *finder, uint32_t side, uint32_t *count)
{
    const uint32_t other = finder->rings.next[side] / 3;
    if (!finder->is_seam[side] && !finder->is_seen[other]) {
        finder->is_seen[other] = true;
        finder->faces[(*count)++] = other;
    }
}

uint64_t count_half_islands(island_finder *finder, uint32_t face)
{
    bool has_seam = false, is_cut = false;
    uint32_t count = !finder->is_seen[face];
    finder->faces[0] = face;
    finder->is_seen[face] = true;
    for (uint32_t at = 0; at < count; at++) {
        for (uint32_t side = 3 * finder->faces[at]; side < 3 * finder->faces[at] + 3; side++) {
            has_seam |= finder->is_seam[side];
            is_cut |= is_cluster_border(finder, side);
            reach_across(finder, side, &count);
        }
    }
    return !has_seam ? 0 : is_cut ? 1 : 2;
}

static void relax_face(const island_finder *finder, size_t face, float *clearances)
{
    const triangle2 triangle = face_texcoords(finder->mesh, face, finder->texcoord);
    const local_index *corners = finder->mesh->corners + 3 * face;
    for (int side = 0; side < 3; side++) {
        const float length = distance2(triangle.at[side], triangle.at[(side + 1) % 3]);
        float *from = &clearances[corners[side]], *to = &clearances[corners[(side + 1) % 3]];
        *from = *to + length < *from ? *to + length : *from;
        *to = *from + length < *to ? *from + length : *to;
    }
}

/* Breadth first from the islands' edges, along the mesh's. */
float *measure_clearances(island_finder *finder, arena *arena)
{
    const mesh *mesh = finder->mesh;
    float *clearances = ARENA_NEW(arena, float, mesh->vertex_count);
    if (!clearances)
        return NULL;
    for (local_index v = 0; v < mesh->vertex_count; v++)
        clearances[v] = 1;
    memset(finder->is_seen, 0, mesh->face_count * sizeof *finder->is_seen);
    uint32_t count = 0;
    for (uint32_t side = 0; side < 3 * mesh->face_count; side++) {
        if (!finder->is_seam[side] && (finder->rings.next[side] != side || is_cluster_border(finder, side)))
            continue;
        clearances[mesh->corners[side]] = clearances[mesh->corners[side_end(side)]] = 0;
        if (!finder->is_seen[side / 3])
            finder->faces[count++] = side / 3;
        finder->is_seen[side / 3] = true;
    }
    for (uint32_t at = 0; at < count; at++) {
        relax_face(finder, finder->faces[at], clearances);
        for (uint32_t side = 3 * finder->faces[at]; side < 3 * finder->faces[at] + 3; side++)
            reach_across(finder, side, &count);
    }
    return clearances;
}
