#include "qem/guard.h"

static void *copy_of(const void *items, size_t count, size_t size, arena *arena)
{
    void *copy = arena_take(arena, count, size);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

static void keep_old_surface(old_surface *old, const patch *patch, size_t face_numbers, arena *arena)
{
    const size_t points = patch->point_count, corners = 3 * (size_t)patch->face_count;
    *old = (old_surface){.points = copy_of(patch->points, points, sizeof(float4), arena),
                         .fan_start = copy_of(patch->fan_start, points + 1, sizeof(uint32_t), arena),
                         .spoke_corners = copy_of(patch->spoke_corners, corners, sizeof(uint32_t), arena),
                         .spokes = copy_of(patch->spokes, corners + SIMD_WIDTH, sizeof(spoke), arena),
                         .beyond = ARENA_NEW(arena, float4, 4 * face_numbers)};
    const arena_mark mark = arena_save(arena);
    const uint32_t *opposite = patch_opposite_corners(patch, arena);
    if (!opposite)
        return;
    local_index *points_at = ARENA_NEW(arena, local_index, 4 * face_numbers);
    for (size_t corner = 0; points_at && corner < corners; corner++)
        points_at[4 * (size_t)patch->face_sources[corner / 3] + corner % 3] = patch->corners[corner];
    for (size_t corner = 0; points_at && corner < 4 * face_numbers; corner++)
        old->beyond[corner] = named(
            patch->points[opposite[corner] == NO_INDEX ? 0 : points_at[opposite[corner]]], opposite[corner]);
    arena_restore(arena, mark);
}

static void index_if_open(old_surface *old, const patch *patch, arena *arena)
{
    point_flags flags = 0;
    for (local_index point = 0; point < patch->point_count; point++)
        flags |= patch->flags[point] & POINT_LOCKED ? 0 : patch->flags[point];
    mesh view;
    if (!(flags & POINT_IRREGULAR) || !patch_as_mesh(patch, &view, arena))
        return;
    view.corners = copy_of(patch->corners, 3 * (size_t)patch->face_count, sizeof(local_index), arena);
    if (view.corners)
        nearest_build(&old->nearest, &view, arena);
}

bool guard_open(guard *guard, const patch *patch, double tolerance, const uint8_t *strikes, arena *arena)
{
    const size_t points = patch->point_count;
    const size_t face_numbers =
        patch->face_count ? (size_t)patch->face_sources[patch->face_count - 1] + 1 : 0;
    const float distance = (float)fmin(tolerance * patch->scale, 0x1p30);
    *guard = (struct guard){.whole_squared_tolerance = distance * distance,
                            .strikes = ARENA_NEW(arena, uint8_t, points),
                            .first_at_face = ARENA_NEW(arena, local_index, face_numbers),
                            .next_witness = ARENA_NEW(arena, local_index, points),
                            .arrivals = ARENA_ZEROED(arena, uint8_t, points),
                            .moving = ARENA_NEW(arena, local_index, points),
                            .moving_to = ARENA_NEW(arena, local_index, points)};
    keep_old_surface(&guard->old, patch, face_numbers, arena);
    if (!arena_failed(arena))
        index_if_open(&guard->old, patch, arena);
    if (arena_failed(arena))
        return false;
    memset(guard->first_at_face, 0xff, face_numbers * sizeof(local_index));
    for (local_index point = 0; point < points; point++) {
        guard->strikes[point] = strikes[patch->sources[point]];
        if (fan_size(patch, point)) {
            local_index *first = &guard->first_at_face[spoke_face(patch, fan_of(patch, point))];
            guard->next_witness[point] = *first;
            *first = point;
        }
    }
    return true;
}

static void list_moving_witnesses(guard *guard)
{
    for (uint32_t i = 0; i < guard->moving_count; i++) {
        local_index *first = &guard->first_at_face[guard->moving_to[i]];
        guard->next_witness[guard->moving[i]] = *first;
        *first = guard->moving[i];
    }
}

bool guard_hand_over(guard *guard, const local_index *faces, uint32_t count, const nearest_index *rest,
                     const local_index *rest_faces)
{
    guard->moving_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        for (local_index witness = guard->first_at_face[faces[i]]; witness != NO_INDEX;
             witness = guard->next_witness[witness]) {
            const float4 at = guard->old.points[witness];
            nearest_hit hit;
            nearest_find(rest, (double[3]){at[0], at[1], at[2]}, 0, 1, &hit);
            if (hit.distance * hit.distance > guard_squared_tolerance(guard, guard->strikes[witness]))
                return false;
            guard->moving[guard->moving_count] = witness;
            guard->moving_to[guard->moving_count++] = rest_faces[hit.face];
        }
    }
    list_moving_witnesses(guard);
    return true;
}

void guard_follow(guard *guard, const patch *patch, edge edge)
{
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a;
        for (const spoke *face = fan_of(patch, point); face < fan_of(patch, point + 1); face++)
            guard->first_at_face[spoke_face(patch, face)] = NO_INDEX;
    }
    list_moving_witnesses(guard);
}
