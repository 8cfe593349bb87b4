/* Gribb and Hartmann, "Fast extraction of viewing frustum planes from the world-view-projection matrix",
 * 2001. Plane masks follow Assarsson and Moller, "Optimized view frustum culling algorithms", 2000. */
#include "frustum.h"
#include <cglm/frustum.h>
#include <float.h>
#include <string.h>

enum { NEAR_PLANE = 4 };

whittle_frustum whittle_frustum_from_matrix(const float view_projection[16], const double origin[3],
                                            whittle_depth_range depth)
{
    mat4 matrix;
    vec4 planes[6];
    memcpy(matrix, view_projection, sizeof matrix);
    glm_frustum_planes(matrix, planes);
    if (depth == WHITTLE_DEPTH_ZERO_TO_ONE) { /* cglm knows only the other range */
        for (int column = 0; column < 4; column++)
            planes[NEAR_PLANE][column] = matrix[column][2];
        glm_plane_normalize(planes[NEAR_PLANE]);
    }
    whittle_frustum frustum;
    for (int i = 0; i < 6; i++) {
        double *plane = frustum.planes[i];
        for (int column = 0; column < 4; column++)
            plane[column] = planes[i][column];
        if (dot(plane, plane) > 0.5)
            plane[3] -= dot(plane, origin);
        else /* at infinity */
            memcpy(plane, (double[4]){0, 0, 0, FLT_MAX}, 4 * sizeof *plane);
    }
    return frustum;
}

bool whittle_frustum_meets_sphere(const whittle_frustum *frustum, const double center[3], double radius,
                                  uint32_t *planes)
{
    return frustum_meets_sphere(frustum, center, radius, planes);
}

bool whittle_frustum_meets_box(const whittle_frustum *frustum, const double lower[3], const double upper[3],
                               uint32_t *planes)
{
    return frustum_meets_box(frustum, lower, upper, planes);
}
