/* A meshlet's box, sphere and normal cone. */
#include "hierarchy/meshlet.h"
#include "mesh/simd.h"

enum { LIMIT = WHITTLE_CUT_CLUSTER_LIMIT };

static void find_box(const meshlet_mesh *faces, meshlet_record *record)
{
    for (int axis = 0; axis < 3; axis++) {
        int32_t lower = INT32_MAX, upper = INT32_MIN;
        for (uint32_t v = 0; v < faces->vertex_count; v++) {
            const int32_t value = (int32_t)faces->coordinates[axis][v];
            lower = value < lower ? value : lower;
            upper = value > upper ? value : upper;
        }
        record->lower[axis] = lower;
        record->upper[axis] = upper;
    }
}

/* Also gives the vertices relative to the sphere's centre. */
static float find_radius(const meshlet_mesh *faces, const meshlet_record *record, float4 *points)
{
    const double middle[3] = {meshlet_middle(record, 0), meshlet_middle(record, 1),
                              meshlet_middle(record, 2)};
    simd farthest = simd_of(0);
    for (uint32_t first = 0; first < faces->vertex_count; first += SIMD_WIDTH) {
        simd offsets[3];
        for (int axis = 0; axis < 3; axis++) {
            const simd_int coordinates = (simd_int)simd_load(faces->coordinates[axis] + first);
            const simd_int used = LANE_NUMBERS + (int32_t)first < (int32_t)faces->vertex_count;
            const int32_t whole = (int32_t)middle[axis];
            offsets[axis] = __builtin_convertvector((coordinates & used) - (whole & used), simd) -
                            (float)(middle[axis] - whole);
        }
        const simd3 offset = {offsets[0], offsets[1], offsets[2]};
        simd_to_float4((simd4){offset, simd_of(0)}, points + first);
        farthest = simd_max(farthest, simd3_dot(offset, offset));
    }
    return sqrtf(simd_greatest(farthest)[0]) * (1 + 0x1p-20f);
}

/* Unit normals; zero for faces with no area, and past the last. */
static simd3 find_normals(meshlet_mesh *faces, const float4 *points, simd3 *normals)
{
    memset(faces->corners + 3 * (size_t)faces->face_count, 0, sizeof(uint32_t[3 * SIMD_WIDTH]));
    simd3 sum = {0};
    for (size_t first = 0; first < faces->face_count; first += SIMD_WIDTH) {
        const simd_triangles at = simd_gather_triangles(points, faces->corners + 3 * first);
        const simd3 normal = simd3_cross(simd3_sub(at.b, at.a), simd3_sub(at.c, at.a));
        const simd length = simd_sqrt(simd3_dot(normal, normal));
        normals[first / SIMD_WIDTH] = simd3_keep(length > 0, simd3_scale(normal, 1 / length));
        sum = simd3_add(sum, normals[first / SIMD_WIDTH]);
    }
    return (simd3){simd_sum(sum.x), simd_sum(sum.y), simd_sum(sum.z)};
}

static void find_cone(meshlet_mesh *faces, const float4 *points, meshlet_record *record)
{
    simd3 normals[LIMIT / SIMD_WIDTH];
    const simd3 sum = find_normals(faces, points, normals);
    const float length = sqrtf(simd3_dot(sum, sum)[0]), mean[3] = {sum.x[0], sum.y[0], sum.z[0]};
    record->sine = NO_CONE;
    if (!(length > 0.5f))
        return;
    for (int axis = 0; axis < 3; axis++)
        record->axis[axis] = (int8_t)rintf(INT8_MAX * mean[axis] / length);
    const simd3 axis = simd3_of((float4){record->axis[0], record->axis[1], record->axis[2]} /
                                sqrtf((float)cone_axis_squared(record)));
    simd least = simd_of(1);
    for (const simd3 *normal = normals; normal < normals + (faces->face_count + SIMD_WIDTH - 1) / SIMD_WIDTH;
         normal++)
        least =
            simd_min(least, simd_select(simd3_dot(*normal, *normal) > 0, simd3_dot(*normal, axis), least));
    const float cosine = simd_least(least)[0];
    if (cosine > 0) /* the half step covers the rounding of slivers' normals */
        record->sine = (uint8_t)fminf(ceilf(NO_CONE * sqrtf(1 - cosine * cosine) + 0.5f), NO_CONE);
}

void SIMD_NAME(meshlet_bound)(meshlet_mesh *faces, meshlet_record *record)
{
    float4 points[LIMIT];
    find_box(faces, record);
    record->radius = find_radius(faces, record, points);
    find_cone(faces, points, record);
}
