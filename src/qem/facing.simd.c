#include "qem/patch.h"

float4 SIMD_NAME(common_facing)(const patch *patch)
{
    /* For each axis, whether all faces so far look along it, and against it. */
    unsigned along = 7, against = 7;
    simd sums[4] = {{0}};
    for (size_t first = 0; first < patch->face_count && (along | against); first += SIMD_WIDTH) {
        const simd_triangles at = simd_gather_triangles(patch->points, patch->corners + 3 * first);
        const simd3 normal = simd3_cross(simd3_sub(at.b, at.a), simd3_sub(at.c, at.a));
        const simd parts[3] = {normal.x, normal.y, normal.z},
                   size = simd_abs(normal.x) + simd_abs(normal.y) + simd_abs(normal.z);
        for (unsigned axis = 0; axis < 3; axis++) {
            along &= ~((unsigned)(simd_bits((parts[axis] <= 0) & (size > 0)) != 0) << axis);
            against &= ~((unsigned)(simd_bits((parts[axis] >= 0) & (size > 0)) != 0) << axis);
            sums[axis] += parts[axis];
        }
        sums[3] += size;
    }
    /* A wall that rounding has tilted is no height field: keeping to its tilt would refuse most collapses. */
    float4 signs = {0};
    for (unsigned axis = 0; axis < 3; axis++)
        if (fabsf(simd_sum(sums[axis])[0]) > 1e-3f * simd_sum(sums[3])[0])
            signs[axis] = (float)(along >> axis & 1) - (float)(against >> axis & 1);
    return signs;
}
