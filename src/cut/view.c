#include "view.h"
#include "hierarchy.h"

whittle_cut_query whittle_cut_defaults(void)
{
    return (whittle_cut_query){.transform = {[0] = 1, [5] = 1, [10] = 1, [15] = 1},
                               .version = WHITTLE_INTERFACE_VERSION};
}

static void cross(const double a[3], const double b[3], double product[3])
{
    for (int axis = 0; axis < 3; axis++)
        product[axis] = a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3];
}

/* Gershgorin's bound on the largest stretch, which is exact unless the map shears. */
static double largest_stretch(const view *view)
{
    double largest = 0;
    for (int i = 0; i < 3; i++) {
        double sum = 0;
        for (int j = 0; j < 3; j++)
            sum += fabs(dot(view->columns[i], view->columns[j]));
        largest = sum > largest ? sum : largest;
    }
    return sqrt(largest);
}

/* Cramer's rule. */
static bool place_eye(view *view, const double eye[3], const double origin[3])
{
    const double offset[3] = {eye[0] - origin[0], eye[1] - origin[1], eye[2] - origin[2]};
    for (int axis = 0; axis < 3; axis++) {
        double row[3];
        cross(view->columns[(axis + 1) % 3], view->columns[(axis + 2) % 3], row);
        view->eye[axis] = dot(row, offset) / dot(row, view->columns[axis]);
    }
    return isfinite(view->eye[0] + view->eye[1] + view->eye[2]);
}

static void place_planes(view *view, const whittle_frustum *frustum, const double origin[3])
{
    for (int i = 0; i < 6; i++) {
        const double *world = frustum->planes[i];
        const double plane[4] = {dot(world, view->columns[0]), dot(world, view->columns[1]),
                                 dot(world, view->columns[2]), dot(world, origin) + world[3]};
        const double length = sqrt(dot(plane, plane));
        if (!(length > 0))
            continue;
        view->planes |= 1u << i;
        for (int column = 0; column < 4; column++)
            view->frustum.planes[i][column] = plane[column] / length;
    }
}

bool view_prepare(view *view, const whittle_cut_info *info, const whittle_cut_query *query)
{
    *view = (struct view){.projection_scale = query->projection_scale,
                          .cull_backfaces = query->cull_backfaces,
                          .is_visual = has_appearance(info) && !query->geometry_only};
    double origin[3]; /* of the grid, in the world */
    for (int row = 0; row < 3; row++) {
        origin[row] = query->transform[12 + row];
        for (int column = 0; column < 3; column++) {
            origin[row] += query->transform[4 * column + row] * info->origin[column];
            view->columns[column][row] = query->transform[4 * column + row] * info->grid;
        }
    }
    view->step = largest_stretch(view);
    if (query->frustum)
        place_planes(view, query->frustum, origin);
    return place_eye(view, query->eye, origin);
}
