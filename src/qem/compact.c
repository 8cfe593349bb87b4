#include "qem/attributes.h"
#include "qem/checks.h"
#include "qem/scene_rows.h"

/* Leaves each old point's new index in `partners`, which the pass has finished with. */
static void compact_points(patch *patch)
{
    local_index *restrict renumbered = patch->partners, *restrict sources = patch->sources;
    local_index *restrict merged_into = patch->fan_start;
    point_flags *restrict flags = patch->flags;
    float4 *restrict points = patch->points;
    const uint32_t count = patch->point_count;
    local_index kept = 0;
    for (local_index point = 0; point < count; point++) {
        merged_into[point] = current_point(patch, point);
        renumbered[point] = kept;
        points[kept] = named(points[point], kept);
        flags[kept] = flags[point] & (point_flags)~POINT_USED;
        sources[kept] = sources[point];
        kept += merged_into[point] == point;
    }
    for (local_index point = 0; point < count; point++)
        renumbered[point] = renumbered[merged_into[point]];
    patch->point_count = kept;
}

void patch_compact(patch *patch)
{
    const size_t old_corners = 3 * (size_t)patch->listed_faces;
    for (step_check *check = patch->checks; check; check = check->next)
        if (check->before_compaction)
            check->before_compaction(check, patch);
    if (patch->attributes)
        attributes_compact(patch->attributes);
    compact_points(patch);
    patch->has_fans = false;
    const local_index *renumbered = patch->partners;
    local_index *corners = patch->corners, *to = corners;
    local_index *source_from = patch->face_sources, *source_to = source_from;
    for (const local_index *from = corners; from < corners + old_corners; from += 3) {
        const local_index a = renumbered[from[0]], b = renumbered[from[1]], c = renumbered[from[2]];
        to[0] = a, to[1] = b, to[2] = c;
        const size_t stays = (a != b) & (b != c) & (c != a);
        to += 3 * stays;
        if (source_from) {
            *source_to = *source_from++;
            source_to += stays;
        }
    }
    patch->listed_faces = patch->face_count = (uint32_t)((to - corners) / 3);
    uint32_t *counts = patch->fan_start + 2;
    memset(patch->fan_start, 0, (patch->point_count + 2) * sizeof *counts);
    for (const local_index *corner = corners; corner < to; corner++)
        counts[*corner]++;
    if (patch->copies)
        patch_count_repeats(patch);
}
