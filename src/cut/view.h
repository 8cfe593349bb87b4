/* A query brought into grid coordinates, and its tests on one group or meshlet. */
#pragma once
#include "format.h"
#include "frustum.h"
#include <math.h>

typedef struct view {
    whittle_frustum frustum;
    double eye[3];
    double columns[3][3]; /* from a grid offset to a world offset */
    double step;          /* at least the longest that a grid step is in the world */
    double projection_scale;
    uint32_t planes; /* those to test */
    bool cull_backfaces;
    bool is_visual; /* errors are the visual ones, and those differ from the geometric */
} view;

/* False for a singular transform. */
bool view_prepare(view *view, const whittle_cut_info *info, const whittle_cut_query *query);

/* Monotonic up the hierarchy: a group's error exceeds its sources', and its sphere holds theirs. */
static inline double projected_error(const view *view, const double center[3], double radius, double error)
{
    if (!(view->projection_scale > 0))
        return error * view->step;
    const double x = center[0] - view->eye[0], y = center[1] - view->eye[1], z = center[2] - view->eye[2];
    const double(*columns)[3] = view->columns;
    const double offset[3] = {columns[0][0] * x + columns[1][0] * y + columns[2][0] * z,
                              columns[0][1] * x + columns[1][1] * y + columns[2][1] * z,
                              columns[0][2] * x + columns[1][2] * y + columns[2][2] * z};
    const double distance = sqrt(dot(offset, offset)) - radius * view->step;
    return error * view->step * view->projection_scale / (distance > view->step ? distance : view->step);
}

typedef struct point {
    double at[3];
} point;

static inline point grid_point(const int32_t coordinates[3])
{
    return (point){{coordinates[0], coordinates[1], coordinates[2]}};
}

static inline point meshlet_center(const meshlet_record *meshlet)
{
    return (point){{meshlet_middle(meshlet, 0), meshlet_middle(meshlet, 1), meshlet_middle(meshlet, 2)}};
}

static inline double projected_group_error(const view *view, const group_record *group, float error)
{
    return projected_error(view, grid_point(group->center).at, group->radius, error);
}

static inline bool group_is_visible(const view *view, const group_record *group, uint32_t *planes,
                                    whittle_cut_counts *counts)
{
    counts->tested_groups++;
    if (!*planes)
        return true;
    if (!frustum_meets_sphere(&view->frustum, grid_point(group->center).at, group->radius, planes)) {
        counts->groups_culled_by_sphere++;
        return false;
    }
    if (!frustum_meets_box(&view->frustum, grid_point(group->lower).at, grid_point(group->upper).at,
                           planes)) {
        counts->groups_culled_by_box++;
        return false;
    }
    return true;
}

/* Facing away does not change under an affine map, so the test is exact in grid coordinates. */
static inline bool faces_away(const view *view, const meshlet_record *meshlet, const double center[3])
{
    const double sight[3] = {center[0] - view->eye[0], center[1] - view->eye[1], center[2] - view->eye[2]};
    const double along = dot(sight, (double[3]){meshlet->axis[0], meshlet->axis[1], meshlet->axis[2]});
    if (!(along > 0))
        return false;
    const double needed = meshlet->sine * (1.0 / NO_CONE) * sqrt(dot(sight, sight)) + meshlet->radius;
    return along * along > needed * needed * cone_axis_squared(meshlet);
}

static inline bool meshlet_is_visible(const view *view, const meshlet_record *meshlet, uint32_t planes,
                                      whittle_cut_counts *counts)
{
    counts->tested_clusters++;
    const point center = meshlet_center(meshlet);
    if (!frustum_meets_sphere(&view->frustum, center.at, meshlet->radius, &planes)) {
        counts->culled_by_sphere++;
        return false;
    }
    if (planes && !frustum_meets_box(&view->frustum, grid_point(meshlet->lower).at,
                                     grid_point(meshlet->upper).at, &planes)) {
        counts->culled_by_box++;
        return false;
    }
    const bool hidden =
        view->cull_backfaces && meshlet->sine != NO_CONE && faces_away(view, meshlet, center.at);
    counts->culled_by_cone += hidden;
    return !hidden;
}
