/* The faces that a collapse leaves around the merged point. For *.simd.c files. */
#pragma once
#include "measure/flat_triangle.h"
#include "qem/patch.h"

enum { MERGED_FAN_CAPACITY = 2 * MAX_FAN + SIMD_WIDTH };

/* Gives their number, and pads the list to whole vectors. Unless `faces` is NULL, it gets their indices in
 * the mesh, which needs indexed spokes. */
SIMD_INLINE uint32_t list_merged_fan(const patch *patch, edge edge, spoke *spokes, local_index *faces)
{
    uint32_t count = 0;
    for (int end = 0; end < 2; end++) {
        const local_index point = end ? edge.b : edge.a, other = end ? edge.a : edge.b;
        for (const spoke *at = fan_of(patch, point); at < fan_of(patch, point + 1); at++) {
            spokes[count] = *at;
            if (faces)
                faces[count] = spoke_face(patch, at);
            count += (unsigned)!spoke_holds(*at, other) &
                     (point_name(patch, at->next) != point_name(patch, at->previous));
        }
    }
    for (uint32_t padding = count; padding < count + SIMD_WIDTH; padding++) {
        spokes[padding] = spokes[0];
        if (faces)
            faces[padding] = faces[0];
    }
    return count;
}

/* Eight faces around `centre`, relative to `origin`, which keeps float accurate. */
SIMD_INLINE flat_triangles flatten(const float4 *points, const spoke *spokes, float4 centre, float4 origin)
{
    const simd3 from = simd3_of(origin);
    return flat_from_triangles((simd_triangles){
        simd3_sub(simd3_of(centre), from), simd3_sub(simd_gather(points, 1, &spokes->next, 2).xyz, from),
        simd3_sub(simd_gather(points, 1, &spokes->previous, 2).xyz, from)});
}
