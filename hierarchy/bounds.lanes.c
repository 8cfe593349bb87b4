/* A cluster's box, sphere and normal cone. */
#include "hierarchy/cluster.h"
#include "mesh/lanes.h"

enum { LIMIT = WHITTLE_CUT_CLUSTER_LIMIT };

static void find_box(const patch *patch, cluster_record *record)
{
    for (int axis = 0; axis < 3; axis++) {
        int32_t lower = INT32_MAX, upper = INT32_MIN;
        for (uint32_t v = 0; v < patch->vertex_count; v++) {
            const int32_t value = (int32_t)patch->coordinates[axis][v];
            lower = value < lower ? value : lower;
            upper = value > upper ? value : upper;
        }
        record->lower[axis] = lower;
        record->upper[axis] = upper;
    }
}

/* Also gives the vertices relative to the sphere's centre. */
static float find_radius(const patch *patch, const cluster_record *record, quad *points)
{
    const double middle[3] = {cluster_middle(record, 0), cluster_middle(record, 1),
                              cluster_middle(record, 2)};
    lanes farthest = lanes_of(0);
    for (uint32_t first = 0; first < patch->vertex_count; first += LANES) {
        lanes offsets[3];
        for (int axis = 0; axis < 3; axis++) {
            const int_lanes coordinates = (int_lanes)lanes_load(patch->coordinates[axis] + first);
            const int_lanes used = LANE_NUMBERS + (int32_t)first < (int32_t)patch->vertex_count;
            const int32_t whole = (int32_t)middle[axis];
            offsets[axis] = __builtin_convertvector((coordinates & used) - (whole & used), lanes) -
                            (float)(middle[axis] - whole);
        }
        const lanes3 offset = {offsets[0], offsets[1], offsets[2]};
        lanes_to_quads((lanes4){offset, lanes_of(0)}, points + first);
        farthest = lanes_max(farthest, lanes3_dot(offset, offset));
    }
    return sqrtf(-lanes_least(-farthest)[0]) * (1 + 0x1p-20f);
}

/* Unit normals; zero for faces with no area, and past the last. */
static lanes3 find_normals(patch *patch, const quad *points, lanes3 *normals)
{
    memset(patch->corners + 3 * (size_t)patch->face_count, 0, sizeof(uint32_t[3 * LANES]));
    lanes3 sum = {0};
    for (size_t first = 0; first < patch->face_count; first += LANES) {
        const uint32_t *corners = patch->corners + 3 * first;
        const lanes3 a = lanes_gather(points, 1, corners, 3).xyz;
        const lanes3 normal = lanes3_cross(lanes3_sub(lanes_gather(points, 1, corners + 1, 3).xyz, a),
                                           lanes3_sub(lanes_gather(points, 1, corners + 2, 3).xyz, a));
        const lanes length = lanes_sqrt(lanes3_dot(normal, normal));
        normals[first / LANES] = lanes3_keep(length > 0, lanes3_scale(normal, 1 / length));
        sum = lanes3_add(sum, normals[first / LANES]);
    }
    return (lanes3){lanes_sum(sum.x), lanes_sum(sum.y), lanes_sum(sum.z)};
}

static void find_cone(patch *patch, const quad *points, cluster_record *record)
{
    lanes3 normals[LIMIT / LANES];
    const lanes3 sum = find_normals(patch, points, normals);
    const float length = sqrtf(lanes3_dot(sum, sum)[0]), mean[3] = {sum.x[0], sum.y[0], sum.z[0]};
    record->sine = NO_CONE;
    if (!(length > 0.5f))
        return;
    for (int axis = 0; axis < 3; axis++)
        record->axis[axis] = (int8_t)rintf(INT8_MAX * mean[axis] / length);
    const lanes3 axis = lanes3_of((quad){record->axis[0], record->axis[1], record->axis[2]} /
                                  sqrtf((float)cone_axis_squared(record)));
    lanes least = lanes_of(1);
    for (const lanes3 *normal = normals; normal < normals + (patch->face_count + LANES - 1) / LANES; normal++)
        least = lanes_min(least,
                          lanes_select(lanes3_dot(*normal, *normal) > 0, lanes3_dot(*normal, axis), least));
    const float cosine = lanes_least(least)[0];
    if (cosine > 0) /* the half step covers the rounding of slivers' normals */
        record->sine = (uint8_t)fminf(ceilf(NO_CONE * sqrtf(1 - cosine * cosine) + 0.5f), NO_CONE);
}

void LANES_NAME(patch_bound)(patch *patch, cluster_record *record)
{
    quad points[LIMIT];
    find_box(patch, record);
    record->radius = find_radius(patch, record, points);
    find_cone(patch, points, record);
}
