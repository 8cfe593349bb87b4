#include "qem/vicinity.h"

SIMD_INLINE simd gap_to(simd centre, simd a, simd b, simd c)
{
    return centre - simd_clamp(centre, simd_min(simd_min(a, b), c), simd_max(simd_max(a, b), c));
}

uint32_t SIMD_NAME(keep_faces_near)(const patch *patch, local_index *corners, uint32_t count,
                                    const float4 *balls, uint32_t ball_count)
{
    simd reaches[MOST_BALLS];
    for (size_t i = 0; i < 3 * (size_t)SIMD_WIDTH; i++)
        corners[3 * (size_t)count + i] = corners[0];
    for (uint32_t i = 0; i < ball_count; i++)
        reaches[i] = simd_of(INFINITY);
    for (size_t first = 0; first < count; first += SIMD_WIDTH) {
        const simd3 corner = simd_gather(patch->points, 1, corners + 3 * first, 3).xyz;
        for (uint32_t i = 0; i < ball_count; i++) {
            const simd3 gap = simd3_sub(corner, simd3_of(balls[i]));
            reaches[i] = simd_min(simd3_dot(gap, gap), reaches[i]);
        }
    }
    /* No point of a ball is further than its radius and that distance from the faces. */
    for (uint32_t i = 0; i < ball_count; i++) {
        const simd reach = 1.001f * (simd_sqrt(simd_least(reaches[i])) + 2 * balls[i][3]);
        reaches[i] = reach * reach;
    }
    uint32_t kept = 0;
    for (uint32_t first = 0; first < count; first += SIMD_WIDTH) {
        const simd_triangles at = simd_gather_triangles(patch->points, corners + 3 * (size_t)first);
        simd_int is_near = {0};
        for (uint32_t i = 0; i < ball_count; i++) {
            const simd3 centre = simd3_of(balls[i]), gap = {gap_to(centre.x, at.a.x, at.b.x, at.c.x),
                                                            gap_to(centre.y, at.a.y, at.b.y, at.c.y),
                                                            gap_to(centre.z, at.a.z, at.b.z, at.c.z)};
            is_near |= simd3_dot(gap, gap) <= reaches[i];
        }
        for (unsigned left = simd_bits(is_near & (LANE_NUMBERS < (int32_t)(count - first))); left;
             left &= left - 1)
            memmove(corners + 3 * (size_t)kept++,
                    corners + 3 * (size_t)(first + (uint32_t)__builtin_ctz(left)), sizeof(local_index[3]));
    }
    return kept;
}
