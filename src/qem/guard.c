#include "qem/guard.h"

bool guard_open(guard *guard, const patch *patch, const float *leeway, arena *arena)
{
    const size_t points = patch->point_count, corners = 3 * (size_t)patch->face_count;
    const size_t sources = patch->face_count ? patch->face_sources[patch->face_count - 1] + 1 : 0;
    *guard = (struct guard){.witnesses = ARENA_NEW(arena, quad, points),
                            .first_at_face = ARENA_NEW(arena, local_index, sources),
                            .next_witness = ARENA_NEW(arena, local_index, points),
                            .fan_start = ARENA_NEW(arena, uint32_t, points + 1),
                            .spokes = ARENA_NEW(arena, spoke, corners + LANES),
                            .moving = ARENA_NEW(arena, local_index, points),
                            .moving_to = ARENA_NEW(arena, local_index, points)};
    if (arena_failed(arena))
        return false;
    memcpy(guard->fan_start, patch->fan_start, (points + 1) * sizeof(uint32_t));
    memcpy(guard->spokes, patch->spokes, (corners + LANES) * sizeof(spoke));
    memset(guard->first_at_face, 0xff, sources * sizeof(local_index));
    for (local_index point = 0; point < points; point++) {
        const float distance = (float)(leeway[patch->sources[point]] * patch->scale);
        guard->witnesses[point] = patch->points[point];
        guard->witnesses[point][3] = distance * distance;
        if (fan_size(patch, point)) {
            local_index *first = &guard->first_at_face[spoke_face(patch, fan_of(patch, point))];
            guard->next_witness[point] = *first;
            *first = point;
        }
    }
    return true;
}

void guard_follow(guard *guard, const patch *patch, edge edge)
{
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a;
        for (const spoke *face = fan_of(patch, point); face < fan_of(patch, point + 1); face++)
            guard->first_at_face[spoke_face(patch, face)] = NO_INDEX;
    }
    for (uint32_t i = 0; i < guard->moving_count; i++) {
        local_index *first = &guard->first_at_face[guard->moving_to[i]];
        guard->next_witness[guard->moving[i]] = *first;
        *first = guard->moving[i];
    }
}
