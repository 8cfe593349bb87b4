/* Finding the open edges and the creases of an ordinary point, with its whole fan at once. */
#include "qem/features.h"
#include "qem/fan_lanes.h"
#include "qem/folds.h"

enum { MOST_BLOCKS = 2 };

typedef struct fan_block {
    simd_int next, previous, live; /* the names of faces that are not live match none that are */
    simd3 unit;
} fan_block;

SIMD_INLINE fan_block load_block(const patch *patch, local_index point, uint32_t first)
{
    const fan_lanes faces = load_fan_lanes(patch, point, first);
    const simd3 centre = simd3_of(patch->points[point]),
                normal =
                    simd3_cross(simd3_sub(faces.next.xyz, centre), simd3_sub(faces.previous.xyz, centre));
    const simd squared = simd3_dot(normal, normal);
    return (fan_block){(simd_int)faces.next.w | ~faces.live, (simd_int)faces.previous.w | ~faces.live,
                       faces.live,
                       simd3_keep(faces.live & (squared > 0), simd3_scale(normal, 1 / simd_sqrt(squared)))};
}

/* Whether any two of the faces, neighbours or not, may be further apart than this. */
SIMD_INLINE bool may_bend_beyond(const fan_block *faces, float cosine)
{
    const simd3 unit = faces->unit;
    simd least = simd_of(0);
#pragma GCC unroll 4
    for (int turn = 1; turn <= SIMD_WIDTH / 2; turn++) {
        const simd_int other = LANE_NUMBERS + turn;
        least =
            simd_min(least, simd3_dot(unit, (simd3){simd_permute(unit.x, other), simd_permute(unit.y, other),
                                                    simd_permute(unit.z, other)}));
    }
    return simd_bits(least < cosine + 0.001f);
}

/* False unless each edge has one face, or two different ones that run opposite ways. */
SIMD_INLINE bool find_features(const patch *patch, const fan_block *blocks, uint32_t count, uint32_t size,
                               fan_features *found)
{
    enum { MATCHED = MOST_BLOCKS * SIMD_WIDTH };
    float4 normals[MOST_BLOCKS * SIMD_WIDTH];
    for (uint32_t i = 0; i < count; i++)
        simd_to_float4((simd4){blocks[i].unit, (simd)blocks[i].next}, normals + i * SIMD_WIDTH);
    for (uint32_t i = 0; i < count; i++) {
        const fan_block *own = &blocks[i];
        simd_int beyond_next = {0}, has_previous = {0}, repeats = {0};
#pragma GCC unroll 8
        for (uint32_t face = 0; face < size; face++) {
            const int32_t next = blocks[face / SIMD_WIDTH].next[face % SIMD_WIDTH],
                          previous = blocks[face / SIMD_WIDTH].previous[face % SIMD_WIDTH];
            beyond_next |= (own->next == previous) & (int32_t)(MATCHED | face);
            has_previous |= own->previous == next;
            repeats -= (own->next == next) + (own->previous == previous);
        }
        const simd_int inner = own->live & (beyond_next != 0),
                       faces = beyond_next & inner & (int32_t)(count * SIMD_WIDTH - 1);
        uint32_t indices[SIMD_WIDTH];
        memcpy(indices, &faces, sizeof indices);
        const simd4 beyond = simd_gather(normals, 1, indices, 1);
        if (simd_bits((own->live & (repeats != 2)) | (inner & ((simd_int)beyond.w == own->previous))))
            return false;
        const simd cosine = simd3_dot(own->unit, beyond.xyz);
        const simd_int may_crease = patch->crease_cosine > 0 ? inner : inner & own->next;
        found->open_next |= simd_bits(own->live & ~inner) << i * SIMD_WIDTH;
        found->open_previous |= simd_bits(own->live & ~has_previous) << i * SIMD_WIDTH;
        found->creases |= simd_bits(may_crease & (cosine < patch->crease_cosine)) << i * SIMD_WIDTH;
        found->is_acute |= simd_bits(inner & (cosine < ACUTE_COSINE));
    }
    return true;
}

/* Gives whether the point may have an acute edge. */
static bool examine_point(patch *patch, local_index point, const qem_options *options)
{
    const uint32_t size = fan_size(patch, point);
    const point_flags flags = patch->flags[point];
    const bool is_sharp = point_name(patch, point) & NAME_SHARP, is_free = !(flags & POINT_LOCKED);
    if (flags & POINT_OPEN)
        patch->boundary_spokes[point] = (spoke){point, point};
    fan_block blocks[MOST_BLOCKS];
    fan_features found = {0};
    bool is_found = false;
    if (size <= SIMD_WIDTH && !(flags & POINT_SEAM)) {
        blocks[0] = load_block(patch, point, 0);
        if (!(flags & POINT_IRREGULAR) && !may_bend_beyond(blocks, fmaxf(patch->crease_cosine, ACUTE_COSINE)))
            return false;
        is_found = find_features(patch, blocks, 1, SIMD_WIDTH, &found);
    } else if (size <= MOST_BLOCKS * SIMD_WIDTH && !(flags & POINT_SEAM)) {
        blocks[0] = load_block(patch, point, 0);
        blocks[1] = load_block(patch, point, SIMD_WIDTH);
        is_found = find_features(patch, blocks, MOST_BLOCKS, size, &found);
    }
    if (is_free && is_found)
        constrain_ordinary_point(patch, point, &found, options);
    else if (is_free && size <= MAX_FAN)
        constrain_point(patch, point, options);
    return is_found ? found.is_acute : is_sharp || patch->flags[point] & POINT_MISORIENTED;
}

void SIMD_NAME(constrain_points)(patch *patch, const qem_options *options)
{
    for (local_index point = 0; point < patch->point_count; point++) {
        const point_flags before = patch->flags[point];
        const bool may_crease = point_name(patch, point) & NAME_SHARP || patch->crease_cosine > 0;
        if ((may_crease || before & (before & POINT_LOCKED ? POINT_OPEN : POINT_IRREGULAR | POINT_SEAM)) &&
            examine_point(patch, point, options))
            patch->points[point] = named(patch->points[point], point_name(patch, point) | NAME_ACUTE);
        const uint32_t flags = patch->flags[point];
        memcpy((char *)&patch->quadrics[point].diagonal + 12, &flags, sizeof flags);
    }
}
