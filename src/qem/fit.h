/* The fit's parts: what the samples say, and the solver that moves the points. */
#pragma once
#include "qem/shadow.h"

/* One face's samples, summed by area: the products of their three barycentric weights and their height above
 * the face. These are the normal equations for its corners' moves along its normal. */
typedef struct moments {
    quad rows[4];
} moments;

/* Moves the points to lower the samples' heights. The patch's quadrics and flags are current. */
LANES_DECLARE(void, settle_points,
              (patch * patch, const face_frame *frames, const moments *faces, arena *scratch));
