#include "hierarchy/error.h"
#include "measure/bound.h"
#include "measure/overlay.h"
#include <string.h>

/* A step below this share of the error so far is not measured more closely. */
#define NEGLIGIBLE_STEP 0.25

/* Below this level, which is most of the work and little of any later error, a group's faces share one. */
enum { FIRST_TRAILED_LEVEL = 2 };

static bool open_trail(error_trail *trail, const mesh *group, cluster_list members, const mesh *half,
                       arena *arena)
{
    float *carried = ARENA_NEW(arena, float, group->face_count);
    *trail = (error_trail){carried, ARENA_ZEROED(arena, float, half->face_count)};
    for (uint32_t i = 0; carried && i < members.count; carried += cluster_faces(members.items[i++]))
        cluster_face_errors(members.items[i], carried);
    return !arena_failed(arena);
}

bool measure_error(const mesh *group, cluster_list members, const mesh *half, uint32_t level, arena *arena,
                   group_error *error)
{
    error_trail trail = {0};
    if (level >= FIRST_TRAILED_LEVEL && !open_trail(&trail, group, members, half, arena))
        return false;
    const double carried = largest_error(members);
    const bound_options options = {.enough = NEGLIGIBLE_STEP * carried,
                                   .trail = trail.reached ? &trail : NULL};
    distance_bound step = {.distance =
                               LANES_PICK(overlay_bound)(group, half, options.enough, options.trail, arena)};
    if (isinf(step.distance)) {
        if (trail.reached)
            memset(trail.reached, 0, half->face_count * sizeof *trail.reached);
        bound_distance(group, half, &options, arena, &step);
    }
    *error = (group_error){trail.reached ? 0 : carried + step.distance, trail.reached};
    for (uint32_t face = 0; trail.reached && face < half->face_count; face++)
        error->largest = trail.reached[face] > error->largest ? trail.reached[face] : error->largest;
    return !arena_failed(arena);
}
