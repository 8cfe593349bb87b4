#include "qem/patch.h"
#include "mesh/adjacency.h"

/* Faces in a row share points, so each cursor waits for the one before. Finding a run's places before using
 * them keeps the stores out of that chain. */
enum { RUN_FACES = 128 };

static uint32_t place_corners(const patch *patch, uint32_t first, uint32_t *restrict cursor,
                              uint32_t places[3 * RUN_FACES])
{
    const uint32_t count = patch->listed_faces - first < RUN_FACES ? patch->listed_faces - first : RUN_FACES;
    const local_index *restrict corners = patch->corners + 3 * (size_t)first;
    for (size_t i = 0; i < 3 * (size_t)count; i += 3) {
        const local_index a = corners[i], b = corners[i + 1], c = corners[i + 2];
        places[i] = cursor[a]++, places[i + 1] = cursor[b]++, places[i + 2] = cursor[c]++;
    }
    return count;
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
    for (uint32_t first = 0, places[3 * RUN_FACES]; first < patch->face_count; first += RUN_FACES) {
        const size_t count = place_corners(patch, first, cursor, places);
        const local_index *corners = patch->corners + 3 * (size_t)first;
        for (size_t i = 0; i < 3 * count; i += 3) {
            const local_index a = corners[i], b = corners[i + 1], c = corners[i + 2];
            spokes[places[i]] = (spoke){b, c};
            spokes[places[i + 1]] = (spoke){c, a};
            spokes[places[i + 2]] = (spoke){a, b};
        }
        for (size_t face = 0; patch->face_sources && face < count; face++)
            for (uint32_t turn = 0, source = patch->face_sources[first + face]; turn < 3; turn++)
                patch->spoke_corners[places[3 * face + turn]] = 4 * source + turn;
    }
    /* Vector loops run past both ends, and must find real points there. */
    memset(spokes + 3 * (size_t)patch->face_count, 0, SIMD_WIDTH * sizeof *spokes);
    memset(patch->corners + 3 * (size_t)patch->face_count, 0, sizeof(local_index[3 * SIMD_WIDTH]));
    if (patch->face_sources)
        memset(patch->face_sources + patch->face_count, 0, SIMD_WIDTH * sizeof(local_index));
}

uint32_t *patch_spoke_faces(const patch *patch, arena *arena)
{
    uint32_t *faces = ARENA_NEW(arena, uint32_t, 3 * (size_t)patch->listed_faces);
    uint32_t *cursor = arena_copy(arena, patch->fan_start, patch->point_count, sizeof *cursor);
    if (arena_failed(arena))
        return NULL;
    for (uint32_t first = 0, places[3 * RUN_FACES]; first < patch->listed_faces; first += RUN_FACES)
        for (uint32_t face = 0, count = place_corners(patch, first, cursor, places); face < count; face++)
            for (size_t turn = 0; turn < 3; turn++)
                faces[places[3 * (size_t)face + turn]] = first + face;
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
    return !arena_failed(arena);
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
