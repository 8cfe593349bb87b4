#include "bake/walk.h"
#include "measure/packing.h"

#define GATHER(table, field, indices)                                                                        \
    simd_gather(&(table)->field, sizeof *(table) / sizeof(float4), indices, 1)
#define GATHER_POINTS(table, indices, seconds, thirds)                                                       \
    simd3_add(simd3_add(GATHER(table, corner, indices).xyz,                                                  \
                        simd3_scale(GATHER(table, edges[0], indices).xyz, seconds)),                         \
              simd3_scale(GATHER(table, edges[1], indices).xyz, thirds))

/* Eight places on the fine faces. */
typedef struct places {
    uint32_t faces[SIMD_WIDTH];
    simd seconds, thirds;
} places;

SIMD_INLINE simd height_over(simd4 plane, simd3 point)
{
    return simd3_dot(plane.xyz, point) + plane.w;
}

/* Each crosses the edge that it lies furthest beyond, until it is over its face, or could only turn back. */
SIMD_INLINE void walk_to(const fine_face *fine, simd3 point, places *at)
{
    enum { MOST_STEPS = 24 };
    simd_int previous = (simd_int){0} - 1;
    for (int steps = 0;; steps++) {
        at->seconds = height_over(GATHER(fine, weights[0], at->faces), point);
        at->thirds = height_over(GATHER(fine, weights[1], at->faces), point);
        const simd first = 1 - at->seconds - at->thirds, lesser = simd_min(at->seconds, at->thirds);
        const simd3 links = GATHER(fine, links.words, at->faces).xyz;
        const simd_int next = (simd_int)simd_select(first < lesser, links.x,
                                                    simd_select(at->seconds < at->thirds, links.y, links.z));
        const simd_int moves = (simd_min(first, lesser) < 0) & (next >= 0) & (next != previous);
        if (!simd_bits(moves) || steps == MOST_STEPS)
            return;
        const simd faces = simd_load(at->faces);
        previous = (simd_int)simd_select(moves, faces, (simd)previous);
        simd_store(at->faces, simd_select(moves, (simd)next, faces));
    }
}

SIMD_INLINE void clamp_to_faces(places *at)
{
    const simd zero = {0}, most = simd_of(1e6f);
    const simd first = simd_clamp(1 - at->seconds - at->thirds, zero, most),
               second = simd_clamp(at->seconds, zero, most), third = simd_clamp(at->thirds, zero, most),
               factor = 1 / simd_max(first + second + third, simd_of(1));
    at->seconds = second * factor;
    at->thirds = third * factor;
}

size_t SIMD_NAME(walk_samples)(const walk *walk, const sample_list *samples, sample_list *found,
                               uint32_t *strays)
{
    size_t stray_count = 0;
    local_index last_coarse = NO_INDEX, last_fine = 0;
    for (size_t i = 0; i < samples->count; i += SIMD_WIDTH) {
        const uint32_t *faces = samples->faces + i;
        const simd3 point = GATHER_POINTS(walk->coarse, faces, simd_load(samples->seconds + i),
                                          simd_load(samples->thirds + i));
        places at;
        for (int lane = 0; lane < SIMD_WIDTH; lane++)
            at.faces[lane] = walk->starts[faces[lane]];
        simd_store(at.faces, simd_select((simd_int)simd_load(faces) == (int32_t)last_coarse,
                                         (simd)((simd_int){0} + (int32_t)last_fine), simd_load(at.faces)));
        walk_to(walk->fine, point, &at);
        clamp_to_faces(&at);
        const simd3 second = GATHER(walk->fine, edges[0], at.faces).xyz,
                    third = GATHER(walk->fine, edges[1], at.faces).xyz;
        const simd3 gap = simd3_sub(
            point, simd3_fma(second, at.seconds,
                             simd3_fma(third, at.thirds, GATHER(walk->fine, corner, at.faces).xyz)));
        const simd4 normal = GATHER(walk->coarse, normal, faces);
        const unsigned arrived = simd_bits((simd3_dot(gap, gap) <= normal.w) &
                                           (simd3_dot(simd3_cross(second, third), normal.xyz) >= 0));
        const simd_int numbers = LANE_NUMBERS + (int32_t)i;
        stray_count = append_lanes(strays, stray_count, numbers,
                                   simd_bits(numbers < (int32_t)samples->count) & ~arrived);
        simd_store(found->faces + i, simd_load(at.faces));
        simd_store(found->seconds + i, at.seconds);
        simd_store(found->thirds + i, at.thirds);
        last_coarse = arrived >> (SIMD_WIDTH - 1) ? faces[SIMD_WIDTH - 1] : NO_INDEX;
        last_fine = at.faces[SIMD_WIDTH - 1];
    }
    found->count = samples->count;
    return stray_count;
}

/* `corners` has the coordinate of each corner, and then the greatest that has a texel after it. */
SIMD_INLINE simd_int split_coordinate(simd4 corners, simd seconds, simd thirds, float *shares)
{
    const simd3 at = corners.xyz;
    const simd value =
        simd_clamp(at.x + seconds * (at.y - at.x) + thirds * (at.z - at.x), simd_of(0), corners.w);
    const simd_int whole = __builtin_convertvector(value, simd_int);
    simd_store(shares, value - __builtin_convertvector(whole, simd));
    return whole;
}

void SIMD_NAME(find_taps)(const fine_face *fine, const textured_mesh *meshes, uint32_t map,
                          const sample_list *found, sample_taps *taps)
{
    for (size_t i = 0; i < found->count; i += SIMD_WIDTH) {
        const uint32_t *faces = found->faces + i;
        const simd seconds = simd_load(found->seconds + i), thirds = simd_load(found->thirds + i);
        const simd_int x = split_coordinate(GATHER(fine, in_atlas[0], faces), seconds, thirds,
                                            taps->across + i),
                       y = split_coordinate(GATHER(fine, in_atlas[1], faces), seconds, thirds,
                                            taps->down + i);
        for (size_t lane = 0; lane < SIMD_WIDTH; lane++) {
            const textured_mesh *own = &meshes[fine[faces[lane]].links.faces[3]];
            taps->uppers[i + lane] = own->images[map] + (size_t)y[lane] * own->width + x[lane];
            taps->lowers[i + lane] = taps->uppers[i + lane] + own->width;
        }
    }
}
