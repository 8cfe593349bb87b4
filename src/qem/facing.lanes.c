#include "qem/facing.h"

quad LANES_NAME(common_facing)(const patch *patch)
{
    /* For each axis, whether all faces so far look along it, and against it. */
    unsigned along = 7, against = 7;
    lanes sums[4] = {{0}};
    for (size_t first = 0; first < patch->face_count && (along | against); first += LANES) {
        const local_index *corners = patch->corners + 3 * first;
        const lanes3 a = lanes_gather(patch->points, 1, corners, 3).xyz;
        const lanes3 normal = lanes3_cross(lanes3_sub(lanes_gather(patch->points, 1, corners + 1, 3).xyz, a),
                                           lanes3_sub(lanes_gather(patch->points, 1, corners + 2, 3).xyz, a));
        const lanes parts[3] = {normal.x, normal.y, normal.z},
                    size = lanes_abs(normal.x) + lanes_abs(normal.y) + lanes_abs(normal.z);
        for (unsigned axis = 0; axis < 3; axis++) {
            along &= ~((unsigned)(lanes_bits((parts[axis] <= 0) & (size > 0)) != 0) << axis);
            against &= ~((unsigned)(lanes_bits((parts[axis] >= 0) & (size > 0)) != 0) << axis);
            sums[axis] += parts[axis];
        }
        sums[3] += size;
    }
    /* A wall that rounding has tilted is no height field: keeping to its tilt would refuse most collapses. */
    quad signs = {0};
    for (unsigned axis = 0; axis < 3; axis++)
        if (fabsf(lanes_sum(sums[axis])[0]) > 1e-3f * lanes_sum(sums[3])[0])
            signs[axis] = (float)(along >> axis & 1) - (float)(against >> axis & 1);
    return signs;
}
