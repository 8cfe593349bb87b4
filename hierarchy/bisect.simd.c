#include "hierarchy/split.h"
#include "mesh/simd.h"

/* Chosen: the histogram takes 4 KB, and an insertion sort finishes a small bin. */
enum { MOST_BINS = 1024, FEW_CENTROIDS = 16 };

typedef struct interval {
    int axis;
    float lower, length;
} interval;

/* Two centroids to a vector. Their items are masked, since as floats they are denormal, which is slow. */
static interval widest_interval(const centroid *centroids, uint32_t count)
{
    const simd_int positions = (LANE_NUMBERS & 3) < 3;
    simd lower = simd_keep(positions, simd_load(centroids + count - 2)), upper = lower;
    for (uint32_t i = 0; i + 2 < count; i += 2) {
        const simd pair = simd_keep(positions, simd_load(centroids + i));
        lower = simd_min(lower, pair);
        upper = simd_max(upper, pair);
    }
    lower = simd_min(lower, SIMD_SHUFFLE(lower, lower, 4, 5, 6, 7, 0, 1, 2, 3));
    const simd length = simd_max(upper, SIMD_SHUFFLE(upper, upper, 4, 5, 6, 7, 0, 1, 2, 3)) - lower;
    const int wider = length[1] > length[0], axis = length[2] > length[wider] ? 2 : wider;
    return (interval){axis, lower[axis], length[axis]};
}

static void sort_few(centroid *centroids, uint32_t count, int axis)
{
    for (uint32_t i = 1; i < count; i++) {
        const centroid moved = centroids[i];
        uint32_t at = i;
        for (; at > 0 && centroids[at - 1].position[axis] > moved.position[axis]; at--)
            centroids[at] = centroids[at - 1];
        centroids[at] = moved;
    }
}

/* Copies the centroids so that the first `wanted` lie lowest along the widest axis, and overwrites `from`. A
 * histogram finds the bin that holds the median, and only that bin needs more work. */
static void bisect(centroid *from, centroid *to, uint32_t count, uint32_t wanted)
{
    const interval interval = widest_interval(from, count);
    const uint32_t bins = count / 4 + 2 < MOST_BINS ? count / 4 + 2 : MOST_BINS;
    const float scale = ((float)bins - 0.5f) / interval.length;
    if (!isfinite(scale)) {
        memcpy(to, from, count * sizeof *to);
        return;
    }
    uint32_t sizes[MOST_BINS];
    memset(sizes, 0, bins * sizeof *sizes);
    for (uint32_t i = 0; i < count; i++)
        sizes[(int64_t)((from[i].position[interval.axis] - interval.lower) * scale)]++;
    uint32_t median = 0, below = 0;
    while (below + sizes[median] <= wanted)
        below += sizes[median++];

    const float start = (float)median, end = start + 1;
    size_t low = 0, middle = below, high = below + sizes[median];
    for (uint32_t i = 0; i < count; i++) {
        const float bin = (from[i].position[interval.axis] - interval.lower) * scale;
        const size_t is_low = start > bin, is_high = bin >= end;
        if (is_low == is_high) {
            to[middle++] = from[i];
            continue;
        }
        to[high + ((low - high) & -is_low)] = from[i];
        low += is_low;
        high += is_high;
    }
    if (sizes[median] <= FEW_CENTROIDS) {
        sort_few(to + below, sizes[median], interval.axis);
    } else {
        memcpy(from, to + below, sizes[median] * sizeof *from);
        bisect(from, to + below, sizes[median], wanted - below);
    }
}

/* The two arrays swap roles at each depth; `result` is one of them. */
static void split_into(centroid *centroids, centroid *spare, centroid *result, uint32_t count, uint32_t run)
{
    if (count <= run) {
        if (centroids != result)
            memcpy(result, centroids, count * sizeof *centroids);
        return;
    }
    const uint32_t first = (count + run - 1) / run / 2 * run;
    bisect(centroids, spare, count, first);
    split_into(spare, centroids, result, first, run);
    split_into(spare + first, centroids + first, result + first, count - first, run);
}

void SIMD_NAME(split_centroids)(centroid *centroids, centroid *spare, uint32_t count, uint32_t run)
{
    split_into(centroids, spare, centroids, count, run);
}
