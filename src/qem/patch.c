#include "qem/patch.h"
#include "mesh/adjacency.h"

static void find_spoke_corners(patch *patch)
{
    uint32_t *restrict cursor = patch->partners, *restrict spoke_corners = patch->spoke_corners;
    memcpy(cursor, patch->fan_start, patch->point_count * sizeof *cursor);
    const local_index *corner = patch->corners;
    for (uint32_t face = 0, count = patch->face_count; face < count; face++)
        for (uint32_t turn = 0, source = patch->face_sources[face]; turn < 3; turn++)
            spoke_corners[cursor[*corner++]++] = 4 * source + turn;
    memset(patch->face_sources + patch->face_count, 0, SIMD_WIDTH * sizeof(local_index));
}

/* Expects each point's face count two places up in fan_start. */
void patch_build_fans(patch *patch)
{
    if (patch->has_fans)
        return;
    patch->has_fans = true;
    uint32_t *restrict cursor = patch->fan_start + 1; /* filling moves each start to the next point's */
    spoke *restrict spokes = patch->spokes;
    for (uint32_t point = 0, sum = 0, count = patch->point_count; point < count; point++)
        cursor[point + 1] = sum += cursor[point + 1];
    local_index *end = patch->corners + 3 * (size_t)patch->face_count;
    for (const local_index *face = patch->corners; face < end; face += 3) {
        const local_index a = face[0], b = face[1], c = face[2];
        spokes[cursor[a]++] = (spoke){b, c};
        spokes[cursor[b]++] = (spoke){c, a};
        spokes[cursor[c]++] = (spoke){a, b};
    }
    /* Vector loops run past both ends, and must find real points there. */
    memset(spokes + 3 * (size_t)patch->face_count, 0, SIMD_WIDTH * sizeof *spokes);
    memset(end, 0, 3 * sizeof *end * SIMD_WIDTH);
    if (patch->face_sources)
        find_spoke_corners(patch);
}

uint32_t *patch_spoke_faces(const patch *patch, arena *arena)
{
    uint32_t *faces = ARENA_NEW(arena, uint32_t, 3 * (size_t)patch->listed_faces);
    uint32_t *cursor = arena_copy(arena, patch->fan_start, patch->point_count, sizeof *cursor);
    if (arena_failed(arena))
        return NULL;
    const local_index *corner = patch->corners;
    for (uint32_t face = 0; face < patch->listed_faces; face++)
        for (int turn = 0; turn < 3; turn++)
            faces[cursor[*corner++]++] = face;
    return faces;
}

bool patch_as_mesh(const patch *patch, mesh *view, arena *arena)
{
    static const layout bare = {0};
    *view = (mesh){.layout = &bare,
                   .vertex_count = patch->point_count,
                   .face_count = patch->face_count,
                   .vertices = ARENA_NEW(arena, vertex, patch->point_count),
                   .corners = patch->corners};
    for (local_index point = 0; view->vertices && point < patch->point_count; point++) {
        const float4 at = patch->points[point];
        view->vertices[point] = (vertex){{at[0], at[1], at[2]}, point};
    }
    return view->vertices;
}

static uint32_t corner_opposite(const patch *patch, uint32_t side)
{
    return 4 * patch->face_sources[side / 3] + (side + 2) % 3;
}

uint32_t *patch_opposite_corners(const patch *patch, arena *arena)
{
    const size_t count = patch->face_count ? 4 * ((size_t)patch->face_sources[patch->face_count - 1] + 1) : 0;
    uint32_t *opposite = ARENA_NO_INDICES(arena, count);
    const arena_mark mark = arena_save(arena);
    edge_rings rings = {.corners = patch->corners};
    if (!SIMD_PICK(edge_rings_link)(&rings, patch->point_count, patch->face_count, arena))
        return NULL;
    for (uint32_t lowest = 0; lowest < 3 * patch->face_count; lowest++) {
        /* Among more than two faces, each takes the last one that runs the other way. */
        const uint32_t highest = rings.next[lowest];
        uint32_t beyond[2] = {NO_INDEX, NO_INDEX}, side = lowest;
        for (int lap = 0; highest > lowest && lap < 2; lap += side == lowest) {
            side = rings.next[side];
            const bool is_along = patch->corners[side] == patch->corners[highest];
            if (lap)
                opposite[corner_opposite(patch, side)] = beyond[!is_along];
            else if (beyond[is_along] == NO_INDEX)
                beyond[is_along] = corner_opposite(patch, side);
        }
    }
    arena_restore(arena, mark);
    return opposite;
}
