/* Finding the face that each of many samples lies over. Neighbours in a row walk from each other's faces,
 * which is several times faster than a search, and a search catches those that lose their way. */
#pragma once
#include "measure/nearest.h"
#include "qem/patch.h"

/* A point's shadow is (1, 0, 0, 0) + the three `along` weighted by its offset from `corner`: the barycentric
 * weights of its foot in the face's plane, and its height. */
typedef struct face_frame {
    quad corner; /* the fourth word is twice the area */
    quad along[3];
} face_frame;

typedef struct shadow_caster {
    const patch *patch;
    face_frame *frames;
    local_index
        *across; /* four for each face: the faces opposite its corners (itself at a border), then itself */
    nearest_index nearest;
} shadow_caster;

enum { SHADOW_BATCH = 1024 };

typedef struct samples {
    uint32_t count;
    quad points[SHADOW_BATCH], normals[SHADOW_BATCH]; /* their fourth words are 0 */
    /* The results. A face is NO_INDEX when the nearest one faces away or is far off, as happens when the
     * sample's own sheet is in another cluster. */
    local_index faces[SHADOW_BATCH];
    quad shadows[SHADOW_BATCH];
} samples;

static inline quad frame_normal(const face_frame *frame)
{
    return (quad){frame->along[0][3], frame->along[1][3], frame->along[2][3]};
}

LANES_INLINE quad shadow_on(const face_frame *frame, quad point)
{
    const quad offset = point - frame->corner;
    return ((quad){1} + offset[0] * frame->along[0]) +
           (offset[1] * frame->along[1] + offset[2] * frame->along[2]);
}

/* Above a convex edge no face is quite underneath, so a walk ends this little outside one. */
#define SHADOW_SLACK 0.02f

/* After points have moved, and after faces have changed; searches do not follow either. */
LANES_DECLARE(void, shadow_update_frames, (shadow_caster * caster));
bool shadow_update_neighbours(shadow_caster *caster, arena *arena);

/* The patch was loaded from `mesh`, with indexed spokes. False when `arena` has failed. */
LANES_DECLARE(bool, shadow_open,
              (shadow_caster * caster, const patch *patch, const mesh *mesh, arena *arena));
LANES_DECLARE(void, cast_shadows, (const shadow_caster *caster, samples *samples));
