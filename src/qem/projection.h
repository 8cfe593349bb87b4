/* Finding the face that each of many samples lies over. Neighbours in a row walk from each other's faces,
 * which is several times faster than a search, and a search catches those whose walk fails. */
#pragma once
#include "measure/nearest.h"
#include "qem/patch.h"

/* A point's projection is (1, 0, 0, 0) + the three `along` weighted by its offset from `corner`: the
 * barycentric weights of its foot in the face's plane, and its height. */
typedef struct face_frame {
    float4 corner; /* the fourth word is twice the area */
    float4 along[3];
} face_frame;

typedef struct projector {
    const patch *patch;
    face_frame *frames;
    /* Four for each face: the faces opposite its corners (itself at a boundary), then itself. */
    local_index *across;
    nearest_index nearest;
} projector;

enum { PROJECTION_BATCH = 1024 };

typedef struct samples {
    uint32_t count;
    float4 points[PROJECTION_BATCH], normals[PROJECTION_BATCH]; /* their fourth words are 0 */
    /* The results. A face is NO_INDEX when the nearest one faces away or is far off, as happens when the
     * sample's own sheet is in another cluster. */
    local_index faces[PROJECTION_BATCH];
    float4 projections[PROJECTION_BATCH];
} samples;

static inline float4 frame_normal(const face_frame *frame)
{
    return (float4){frame->along[0][3], frame->along[1][3], frame->along[2][3]};
}

SIMD_INLINE float4 project_onto(const face_frame *frame, float4 point)
{
    const float4 offset = point - frame->corner;
    return ((float4){1} + offset[0] * frame->along[0]) +
           (offset[1] * frame->along[1] + offset[2] * frame->along[2]);
}

/* Above a convex edge no face is quite underneath, so a walk ends this little outside one. Chosen. */
#define PROJECTION_SLACK 0.02f

/* After points have moved, and after faces have changed; searches do not follow either. */
SIMD_DECLARE(void, projection_update_frames, (projector * projector));
SIMD_DECLARE(void, projection_update_neighbours, (projector * projector));

/* The patch was loaded from `mesh`, with indexed spokes. False when `arena` has failed. */
SIMD_DECLARE(bool, projection_open,
             (projector * projector, const patch *patch, const mesh *mesh, arena *arena));
SIMD_DECLARE(void, project_samples, (const projector *projector, samples *samples));
