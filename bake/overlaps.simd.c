/* A sweep from left to right. Boxes pick a face's few neighbours, and those are tested eight at a time. */
#include "bake/overlaps.h"
#include "measure/packing.h"

typedef struct points2 {
    simd x, y;
} points2;

/* The faces in the sweep's order. */
typedef struct swept {
    float *lefts, *bottoms, *tops; /* a whole vector of boxes that meet nothing follows */
    float4 *corners;               /* the x of a face's corners and its right end, and then their y */
} swept;

/* Whether all of `other` lies outside one side of `own`. Shared corners give exactly 0. */
SIMD_INLINE simd_int has_separating_side(const points2 own[3], const points2 other[3])
{
    simd_int separates = {0};
#pragma GCC unroll 3
    for (int side = 0; side < 3; side++) {
        const points2 from = own[side], to = own[(side + 1) % 3];
        simd_int is_outside = (simd_int){0} - 1;
#pragma GCC unroll 3
        for (int corner = 0; corner < 3; corner++)
            is_outside &=
                (to.x - from.x) * (other[corner].y - from.y) <= (to.y - from.y) * (other[corner].x - from.x);
        separates |= is_outside;
    }
    return separates;
}

SIMD_INLINE unsigned overlapping(const swept *faces, size_t face, const uint32_t *others)
{
    const simd3 x = simd3_of(faces->corners[2 * face]), y = simd3_of(faces->corners[2 * face + 1]),
                other_x = simd_gather(faces->corners, 2, others, 1).xyz,
                other_y = simd_gather(faces->corners + 1, 2, others, 1).xyz;
    const points2 own[3] = {{x.x, y.x}, {x.y, y.y}, {x.z, y.z}},
                  other[3] = {{other_x.x, other_y.x}, {other_x.y, other_y.y}, {other_x.z, other_y.z}};
    return simd_bits(~(has_separating_side(own, other) | has_separating_side(other, own)));
}

/* Lists the later faces whose boxes meet that of `face`, and gives their number. A vector of 0 follows. */
SIMD_INLINE size_t list_near(const swept *faces, size_t face, uint32_t *near)
{
    const float right = faces->corners[2 * face][3];
    size_t count = 0;
    for (size_t next = face + 1; faces->lefts[next] < right; next += SIMD_WIDTH)
        count = append_lanes(near, count, LANE_NUMBERS + (int32_t)next,
                             simd_bits((simd_load(faces->lefts + next) < right) &
                                       (simd_load(faces->bottoms + next) < faces->tops[face]) &
                                       (simd_load(faces->tops + next) > faces->bottoms[face])));
    simd_store(near + count, (simd){0});
    return count;
}

static void fill_swept(const swept *faces, const triangle2 *triangles, const keyed *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const triangle2 *triangle = &triangles[order[i].value];
        const point2 *at = triangle->at;
        const interval columns = triangle_columns(triangle), rows = triangle_rows(triangle);
        faces->lefts[i] = columns.lower;
        faces->bottoms[i] = rows.lower;
        faces->tops[i] = rows.upper;
        faces->corners[2 * i] = (float4){at[0].x, at[1].x, at[2].x, columns.upper};
        faces->corners[2 * i + 1] = (float4){at[0].y, at[1].y, at[2].y, 0};
    }
    simd_store(faces->lefts + count, simd_of(INFINITY));
    simd_store(faces->bottoms + count, simd_of(INFINITY));
    simd_store(faces->tops + count, simd_of(-INFINITY));
}

void SIMD_NAME(drop_overlaps)(const triangle2 *triangles, const local_index *faces, const keyed *order,
                              uint32_t count, bool *is_kept, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const size_t room = (size_t)count + SIMD_WIDTH;
    const swept swept = {ARENA_NEW(scratch, float, room), ARENA_NEW(scratch, float, room),
                         ARENA_NEW(scratch, float, room), ARENA_NEW(scratch, float4, 2 * (size_t)count)};
    uint32_t *near = ARENA_NEW(scratch, uint32_t, room);
    if (arena_failed(scratch))
        return;
    fill_swept(&swept, triangles, order, count);
    for (size_t i = 0; i < count; i++) {
        const size_t near_count = list_near(&swept, i, near);
        for (size_t first = 0; first < near_count; first += SIMD_WIDTH) {
            const unsigned listed = simd_bits(LANE_NUMBERS < (int32_t)(near_count - first));
            for (unsigned bits = overlapping(&swept, i, near + first) & listed; bits; bits &= bits - 1) {
                const uint64_t a = order[i].value, b = order[near[first + (size_t)__builtin_ctz(bits)]].value;
                if (is_kept[faces[a]] && is_kept[faces[b]])
                    is_kept[faces[a > b ? a : b]] = false;
            }
        }
    }
    arena_restore(scratch, mark);
}
