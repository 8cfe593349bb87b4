#include "hierarchy/select.h"
#include <cglm/cam.h>
#include <cglm/mat4.h>

static bool is_finite_point(const double point[3])
{
    return isfinite(point[0] + point[1] + point[2]);
}

/* False where the points are equal. */
static bool direction_between(const double from[3], const double to[3], vec3 direction)
{
    const double length = hypot(hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
    for (int axis = 0; axis < 3; axis++)
        direction[axis] = length > 0 ? (float)((to[axis] - from[axis]) / length) : 0;
    return length > 0;
}

const char *cut_options_problem(const whittle_cut_options *options)
{
    vec3 sight;
    const char *problem = NULL;
    if (!(options->max_error >= 0))
        problem = "the error must not be negative";
    else if (options->has_eye && !(is_finite_point(options->eye) && options->field_of_view > 0 &&
                                   options->field_of_view < 180 && options->height))
        problem = "a camera needs a finite eye, a height, and a field of view between 0 and 180 degrees";
    else if (options->has_target &&
             !(options->has_eye && is_finite_point(options->target) && is_finite_point(options->up) &&
               direction_between(options->eye, options->target, sight)))
        problem = "the point to look at must differ from the eye";
    return problem;
}

/* It reaches from the eye to infinity. */
static whittle_frustum camera_frustum(const whittle_cut_options *options, float half_height)
{
    vec3 sight, up, side;
    direction_between(options->eye, options->target, sight);
    direction_between((double[3]){0}, options->up, up);
    glm_vec3_cross(sight, up, side);
    if (glm_vec3_norm(side) < 1e-3f) /* looking straight up or down */
        glm_vec3_copy(fabsf(sight[2]) < 0.5f ? GLM_ZUP : GLM_YUP, up);
    const float aspect = options->width ? (float)options->width / (float)options->height : 16.0f / 9;
    mat4 projection = {{1 / (aspect * half_height)}, {0, 1 / half_height}, {0, 0, -1, -1}, {0}}, view, both;
    glm_look(GLM_VEC3_ZERO, sight, up, view);
    glm_mat4_mul(projection, view, both);
    return whittle_frustum_from_matrix((const float *)both, options->eye, WHITTLE_DEPTH_MINUS_ONE_TO_ONE);
}

whittle_cut_query cut_query_of(const whittle_cut_options *options, const whittle_cut_info *info,
                               whittle_frustum *frustum)
{
    whittle_cut_query query = whittle_cut_defaults();
    query.max_error = options->max_error;
    query.max_triangles = options->max_triangles;
    query.geometry_only = options->geometry_only;
    box bounds;
    for (int axis = 0; axis < 3; axis++) {
        bounds.lower[axis] = info->lower[axis];
        bounds.upper[axis] = info->upper[axis];
        query.eye[axis] = options->has_eye ? options->eye[axis] : info->origin[axis];
    }
    if (!options->has_eye) {
        query.max_error *= options->error_is_relative ? box_diagonal(&bounds) : 1;
        return query;
    }
    const double half_height = tan(options->field_of_view * M_PI / 360);
    query.projection_scale = options->height / (2 * half_height);
    if (options->has_target) {
        *frustum = camera_frustum(options, (float)half_height);
        query.frustum = frustum;
        query.cull_backfaces = true;
    }
    return query;
}

void find_cut(hierarchy_file *file, const whittle_cut_query *query, arena *arena, whittle_cut *cut)
{
    *cut = (whittle_cut){0};
    const arena_mark mark = arena_save(arena);
    while (hierarchy_file_check(file, whittle_cut_select(file->hierarchy, query, cut)) && cut->wanted_count) {
        if (cut->wanted_count > cut->wanted_capacity) {
            arena_restore(arena, mark);
            cut->wanted_capacity = 4 * cut->wanted_count;
            cut->wanted = ARENA_NEW(arena, whittle_cut_request, cut->wanted_capacity);
            cut->wanted_count = 0;
        }
        whittle_cut_page added;
        for (uint32_t i = 0;
             i < cut->wanted_count && hierarchy_file_add_page(file, cut->wanted[i].range.offset, &added); i++)
            hierarchy_file_check(file,
                                 added.number == cut->wanted[i].page ? WHITTLE_CUT_OK : WHITTLE_CUT_DAMAGED);
        if (!progress_step(file->task, 0, 1))
            return;
    }
    arena_restore(arena, mark);
    *cut = (whittle_cut){.clusters = ARENA_NEW(arena, whittle_cut_choice, cut->cluster_count),
                         .cluster_capacity = cut->cluster_count};
    if (!arena_failed(arena))
        whittle_cut_select(file->hierarchy, query, cut);
}
