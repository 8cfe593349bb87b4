/* A quick bound on how far the faces of one mesh are from another that lies close to it.
 *
 * Seen along a source face's normal, the target's faces are flooded from the one over its centre, across each
 * edge that passes over it. If all that overlap it face its way, and none of those edges is open, they cover
 * it. The gap along the normal is linear on each overlap, and so is largest at a corner or where edges cross.
 */
#pragma once
#include "measure/face_errors.h"
#include "mesh/simd.h"

/* Points lie within the unit ball, and their fourth words are 0. */
typedef struct cover_mesh {
    uint32_t point_count, face_count;
    float4 *points;
    const local_index *corners;
    /* Four for each face: the one face that runs back along each side, or else NO_INDEX. */
    local_index *across;
} cover_mesh;

typedef struct cover_job {
    const cover_mesh *source, *target;
    bool from_second;         /* the source is the second mesh of `errors` */
    face_errors errors;       /* in the points' units */
    float limit;              /* a source that would raise an error above this is left uncovered */
    const local_index *faces; /* the sources */
    uint32_t count;
    const local_index *seeds; /* for each face of the source, a near one of the target; or NO_INDEX */
    local_index *met;         /* from the second mesh, each target that is reached gets a source near it */
    local_index *uncovered;   /* with room for all */
    uint32_t uncovered_count;
} cover_job;

/* The work is at most linear in the faces. False when `scratch` has failed. */
SIMD_DECLARE(bool, cover_faces, (cover_job * job, arena *scratch));

/* Lists the targets that may be within the limit of an uncovered face, and gives their number. */
SIMD_DECLARE(uint32_t, list_near_uncovered, (const cover_job *job, local_index *targets));
