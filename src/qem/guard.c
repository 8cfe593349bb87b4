#include "qem/guard.h"
#include "qem/field_guard.h"

static void keep_old_surface(old_surface *old, const patch *patch, size_t face_numbers, bool keeps_corners,
                             arena *arena)
{
    const size_t points = patch->point_count, corners = 3 * (size_t)patch->face_count;
    *old =
        (old_surface){.points = arena_copy(arena, patch->points, points, sizeof(float4)),
                      .fan_start = arena_copy(arena, patch->fan_start, points + 1, sizeof(uint32_t)),
                      .spoke_corners = arena_copy(arena, patch->spoke_corners, corners, sizeof(uint32_t)),
                      .spokes = arena_copy(arena, patch->spokes, corners + SIMD_WIDTH, sizeof(spoke)),
                      .beyond = ARENA_NEW(arena, float4, 4 * face_numbers),
                      .points_at = keeps_corners ? ARENA_ZEROED(arena, local_index, 4 * face_numbers) : NULL};
    const arena_mark mark = arena_save(arena);
    const uint32_t *opposite = patch_opposite_corners(patch, arena);
    if (!opposite)
        return;
    local_index *points_at = keeps_corners ? old->points_at : ARENA_NEW(arena, local_index, 4 * face_numbers);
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
    view.corners = arena_copy(arena, patch->corners, 3 * (size_t)patch->face_count, sizeof(local_index));
    if (view.corners)
        nearest_build(&old->nearest, &view, arena);
}

static void list_witness(guard *guard, local_index witness, local_index face)
{
    guard->next_witness[witness] = guard->first_at_face[face];
    guard->first_at_face[face] = witness;
}

bool guard_open(guard *guard, patch *patch, const qem_options *options, double tolerance,
                const uint8_t *violations, arena *arena)
{
    const size_t points = patch->point_count;
    const size_t face_numbers =
        patch->face_count ? (size_t)patch->face_sources[patch->face_count - 1] + 1 : 0;
    const float distance =
        (float)fmin(options->ignores_distance ? INFINITY : tolerance * patch->scale, 0x1p30);
    *guard = (struct guard){.whole_squared_tolerance = distance * distance,
                            .violations = ARENA_NEW(arena, uint8_t, points),
                            .first_at_face = ARENA_NO_INDICES(arena, face_numbers),
                            .next_witness = ARENA_NEW(arena, local_index, points),
                            .arrivals = ARENA_ZEROED(arena, uint8_t, points),
                            .moving = ARENA_NEW(arena, local_index, points),
                            .moving_to = ARENA_NEW(arena, local_index, points)};
    guard->keeps_components = limits_fields(options->fields); /* their values would have no counterparts */
    if (guard->keeps_components)
        guard->fields = field_guard_open(patch, options->fields,
                                         distance * options->fields->limit_length / tolerance, arena);
    keep_old_surface(&guard->old, patch, face_numbers, guard->fields, arena);
    if (!arena_failed(arena))
        index_if_open(&guard->old, patch, arena);
    if (arena_failed(arena))
        return false;
    for (local_index point = 0; point < points; point++) {
        guard->violations[point] = violations[patch->sources[point]];
        if (fan_size(patch, point))
            list_witness(guard, point, spoke_face(patch, fan_of(patch, point)));
    }
    return true;
}

static void list_moving_witnesses(guard *guard)
{
    for (uint32_t i = 0; i < guard->moving_count; i++)
        list_witness(guard, guard->moving[i], guard->moving_to[i]);
}

bool guard_hand_over(guard *guard, const local_index *faces, uint32_t count, const nearest_index *rest,
                     const local_index *rest_faces)
{
    guard->moving_count = 0;
    if (guard->keeps_components)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        for (local_index witness = guard->first_at_face[faces[i]]; witness != NO_INDEX;
             witness = guard->next_witness[witness]) {
            const float4 at = guard->old.points[witness];
            nearest_hit hit;
            nearest_find(rest, (double[3]){at[0], at[1], at[2]}, 0, 1, &hit);
            if (hit.distance * hit.distance > guard_squared_tolerance(guard, guard->violations[witness]))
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

void guard_follow_flip(guard *guard, const patch *patch, const proposed_step *flip)
{
    guard->first_at_face[patch->face_sources[flip->faces[1]]] = NO_INDEX;
    guard_follow(guard, patch, (edge){flip->diagonal.a, flip->diagonal.a});
}
