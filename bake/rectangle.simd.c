/* Each lane measures the triangles along one direction. */
#include "bake/rectangle.h"
#include "mesh/simd.h"

enum { SIDES = 3, FAN = 16 };

/* Of the tries from `first` on. One without a length becomes the x axis. */
SIMD_INLINE void find_directions(const triangle2 *triangle, int first, simd *x, simd *y)
{
    const simd turns = __builtin_convertvector(LANE_NUMBERS + (first - SIDES), simd);
    simd along = FAN - turns, up = turns;
    for (int side = 0; !first && side < SIDES; side++) {
        along[side] = triangle->at[(side + 1) % 3].x - triangle->at[side].x;
        up[side] = triangle->at[(side + 1) % 3].y - triangle->at[side].y;
    }
    const simd length = simd_sqrt(along * along + up * up);
    *x = simd_select(length > 1e-15f, along / length, simd_of(1));
    *y = simd_keep(length > 1e-15f, up / length);
}

rectangle SIMD_NAME(smallest_rectangle)(const triangle2 *triangles, uint32_t count)
{
    const int tries = count > 1 ? SIDES + FAN : SIDES;
    rectangle best = {0};
    float least = INFINITY;
    for (int first = 0; first < tries; first += SIMD_WIDTH) {
        simd x, y, left = simd_of(INFINITY), right = -left, bottom = left, top = right;
        find_directions(triangles, first, &x, &y);
        for (const triangle2 *triangle = triangles; triangle < triangles + count; triangle++) {
            for (const point2 *at = triangle->at; at < triangle->at + 3; at++) {
                const simd along = at->x * x + at->y * y, across = at->y * x - at->x * y;
                left = simd_min(along, left);
                right = simd_max(along, right);
                bottom = simd_min(across, bottom);
                top = simd_max(across, top);
            }
        }
        const simd areas = (right - left + 1) * (top - bottom + 1);
        for (int lane = 0; lane < SIMD_WIDTH && first + lane < tries; lane++) {
            if (first + lane && !(areas[lane] < least))
                continue;
            least = areas[lane];
            best = (rectangle){{x[lane], y[lane]}, {{left[lane], right[lane]}, {bottom[lane], top[lane]}}};
        }
    }
    return best;
}
