#include "qem/guarded_fit.h"
#include "qem/float3.h"

static const float SHORTER_MOVE = 0.4f; /* where the whole is refused; as in the fit's solver */

/* A fit of the patch's positions alone, which no limit holds back. Its vertices are the patch's points. */
static bool fit_freely(const kernel *kernel, mesh *fitted)
{
    const patch *patch = &kernel->patch;
    arena *scratch = kernel->scratch;
    layout *bare = ARENA_ZEROED(scratch, layout, 1);
    if (!bare || !patch_as_mesh(patch, fitted, scratch))
        return false;
    bare->doubles = kernel->cluster->layout->doubles;
    fitted->layout = bare;
    fitted->corners = arena_copy(scratch, patch->corners, 3 * (size_t)patch->face_count, sizeof(local_index));
    for (local_index point = 0; point < patch->point_count; point++) {
        patch_position(patch, patch->points[point], fitted->vertices[point].position);
        fitted->vertices[point].tag |=
            patch->flags[point] & (POINT_LOCKED | POINT_SEAM | POINT_JUNCTION) ? VERTEX_LOCKED : 0;
    }
    qem_options options = qem_defaults();
    options.unit_exponent = kernel->options->unit_exponent;
    options.grid = kernel->options->grid;
    options.crease_angle = kernel->options->crease_angle;
    return fitted->corners && qem_fit(fitted, kernel->cluster, &options, 0, scratch) &&
           fitted->vertex_count == patch->point_count;
}

/* Sliding along the surface would drag attributes with it, so with those, points only rise and sink. */
void plan_moves(kernel *kernel, float4 *moves)
{
    const patch *patch = &kernel->patch;
    if (is_mild_step(kernel->cluster->face_count, patch->face_count))
        return;
    const arena_mark mark = arena_save(kernel->scratch);
    mesh fitted;
    if (patch->attributes)
        kernel_sum_quadrics(kernel, NULL);
    for (local_index point = 0, count = fit_freely(kernel, &fitted) ? patch->point_count : 0; point < count;
         point++) {
        const float4 move =
            float3_between(patch->points[point], patch_point(patch, fitted.vertices[point].position));
        const float4 up = float3_of(patch->quadrics[point].normal);
        moves[patch->sources[point]] =
            patch->attributes ? up * (float3_dot(move, up) / (float3_dot(up, up) + 0x1p-100f)) : move;
    }
    arena_restore(kernel->scratch, mark);
}

void make_moves(kernel *kernel, float4 *moves, const bool *is_changed)
{
    patch *patch = &kernel->patch;
    kernel_sum_quadrics(kernel, NULL);
    __auto_type move_point = SIMD_PICK(move_point);
    walk walk = kernel->walk;
    for (local_index point = 0; point < patch->point_count; point++) {
        float4 *move = &moves[patch->sources[point]];
        if (patch->flags[point] & POINT_LOCKED || float3_dot(*move, *move) == 0 ||
            fan_size(patch, point) > MAX_FAN)
            continue;
        walk.guard = !is_changed || is_changed[patch->sources[point]] ? kernel->walk.guard : NULL;
        walk.ceiling = walk.guard ? cost_to_level(patch, 0) : NO_COST_LIMIT - 1;
        for (int tries = 2; tries--; *move *= tries ? SHORTER_MOVE : 0) {
            const float4 wanted = float3_of(patch->points[point]) + *move;
            const simd places = patch->grid > 0 ? simd_snap(simd_pair(wanted, wanted), patch->grid)
                                                : simd_pair(wanted, wanted);
            if (move_point(patch, point, SIMD_SHUFFLE(places, places, 0, 1, 2, 3), &walk))
                break;
        }
    }
    patch_compact(patch);
}
