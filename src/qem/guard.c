#include "qem/guard.h"
#include "mesh/disjoint_sets.h"
#include "qem/field_guard.h"

/* With less than this share of the limit left, a point stays as it is: rounding and the errors of its
 * neighbours would decide. Chosen. */
static const float LEAST_LEFT = 0.1f;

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

bool guard_open(guard *guard, patch *patch, const mesh *mesh, const qem_options *options, double share,
                const uint8_t *violations, arena *arena)
{
    static const float narrowing[LOCKING_VIOLATIONS + 1] = {1, 0.5f, 0.15f, 0.15f}; /* chosen */
    const uint32_t points = patch->point_count;
    const size_t face_numbers =
        patch->face_count ? (size_t)patch->face_sources[patch->face_count - 1] + 1 : 0;
    *guard = (struct guard){.squared_tolerances = ARENA_NEW(arena, float, points),
                            .squared_at_edges = ARENA_ZEROED(arena, float, 4 * face_numbers),
                            .witness_of = ARENA_NEW(arena, local_index, mesh->vertex_count),
                            .witness_count = points,
                            .first_at_face = ARENA_NO_INDICES(arena, face_numbers),
                            .next_witness = ARENA_NEW(arena, local_index, points),
                            .arrivals = ARENA_ZEROED(arena, uint8_t, points),
                            .moving = ARENA_NEW(arena, local_index, points),
                            .moving_to = ARENA_NEW(arena, local_index, points)};
    const double left = share * (options->error_limit - mesh->error);
    const float least = (float)fmin(options->ignores_distance ? INFINITY : left * patch->scale, 0x1p30);
    guard->keeps_components = limits_fields(options->fields); /* their values would have no counterparts */
    if (guard->keeps_components)
        guard->fields =
            field_guard_open(patch, options->fields, least * options->fields->limit_length / left, arena);
    keep_old_surface(&guard->old, patch, face_numbers, guard->fields, arena);
    if (!arena_failed(arena))
        index_if_open(&guard->old, patch, arena);
    if (arena_failed(arena))
        return false;
    const float limit = (float)fmin(options->error_limit * patch->scale, 0x1p30);
    for (local_index point = 0; point < points; point++) {
        const float own = guard->keeps_components ? 0 : (float)share * (limit - point_radius(patch, point));
        const float tolerance = own < LEAST_LEFT * limit && !guard->keeps_components ? 0 : fmaxf(own, least);
        guard->squared_tolerances[point] =
            narrowing[violations[patch->sources[point]]] * tolerance * tolerance;
        guard->witness_of[patch->sources[point]] = point;
    }
    for (size_t face = 0; face < patch->face_count; face++) {
        const local_index *corners = patch->corners + 3 * face;
        for (size_t i = 0; i < 3; i++) {
            guard->witness_of[mesh->corners[3 * (size_t)patch->face_sources[face] + i]] = corners[i];
            const float a = guard->squared_tolerances[corners[(i + 1) % 3]],
                        b = guard->squared_tolerances[corners[(i + 2) % 3]];
            guard->squared_at_edges[4 * (size_t)patch->face_sources[face] + i] = a > b ? a : b;
        }
    }
    return true;
}

/* Where a seam closes, a point's source may become any vertex that was merged into it. */
bool guard_list_witnesses(guard *guard, patch *patch, const collapse_log *log, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const local_index *witness_of = guard->witness_of;
    local_index *sets = ARENA_NEW(scratch, local_index, guard->witness_count);
    local_index *points = ARENA_NEW(scratch, local_index, guard->witness_count);
    local_index *chains = ARENA_NO_INDICES(scratch, patch->point_count);
    if (arena_failed(scratch))
        return false;
    patch_build_fans(patch);
    for (local_index witness = 0; witness < guard->witness_count; witness++)
        sets[witness] = witness;
    for (const logged_collapse *at = log->items; at < log->items + log->count; at++) {
        const local_index kept = find_root(sets, witness_of[at->sources.a]);
        sets[find_root(sets, witness_of[at->sources.b])] = kept;
    }
    for (local_index point = 0; point < patch->point_count; point++)
        points[find_root(sets, witness_of[patch->sources[point]])] = point;
    for (local_index witness = 0; witness < guard->witness_count; witness++) {
        const local_index point = points[find_root(sets, witness)];
        if (guard->old.fan_start[witness] == guard->old.fan_start[witness + 1] || !fan_size(patch, point))
            continue;
        if (log->count) {
            guard->next_witness[witness] = chains[point];
            chains[point] = witness;
        } else {
            list_witness(guard, witness, spoke_face(patch, fan_of(patch, point)));
        }
    }
    SIMD_PICK(guard_place_witnesses)(guard, patch, chains);
    arena_restore(scratch, mark);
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
            if (hit.distance * hit.distance > guard->squared_tolerances[witness])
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
