#include "hierarchy/round.h"
#include "measure/bound.h"

/* A step below this share of the error so far is not measured more closely. On Igea and a turbine blade, 0
 * gives the same errors for levels 1 to 8, and 1 gives 59% higher ones. */
#define NEGLIGIBLE_STEP 0.25

/* The levels below this are most of the work and little of any later error, so they keep one error a group.
 * On the same scans, per-face errors from level 0 are 8% lower, and with none they are 12% higher. */
enum { FIRST_PER_FACE_LEVEL = 2 };

static bool open_face_errors(face_errors *errors, const mesh *group, meshlet_list members, const mesh *half,
                             arena *arena)
{
    float *carried = ARENA_NEW(arena, float, group->face_count);
    *errors = (face_errors){carried, ARENA_ZEROED(arena, float, half->face_count)};
    for (uint32_t i = 0; carried && i < members.count; carried += meshlet_faces(members.items[i++]))
        meshlet_face_errors(members.items[i], carried);
    return !arena_failed(arena);
}

bool measure_error(const mesh *group, meshlet_list members, const mesh *half, uint32_t level, arena *arena,
                   group_error *error)
{
    face_errors errors = {0};
    if (level >= FIRST_PER_FACE_LEVEL && !open_face_errors(&errors, group, members, half, arena))
        return false;
    const double carried = largest_error(members);
    const bound_options options = {.enough = NEGLIGIBLE_STEP * carried,
                                   .errors = errors.reached ? &errors : NULL,
                                   .tries_overlay = true};
    distance_bound step;
    bound_distance(group, half, &options, arena, &step);
    *error = (group_error){errors.reached ? 0 : carried + step.distance, errors.reached};
    for (uint32_t face = 0; errors.reached && face < half->face_count; face++)
        error->largest = errors.reached[face] > error->largest ? errors.reached[face] : error->largest;
    return !arena_failed(arena);
}
