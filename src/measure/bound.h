/* A true bound on the two-sided (Hausdorff) distance between two small meshes. */
#pragma once
#include "measure/face_errors.h"

/* All zeroes asks for a tight bound. Lengths are in model units. */
typedef struct bound_options {
    double enough;     /* a bound this small need not be tightened; the larger, the faster */
    double limit;      /* if not 0, faces that may reach farther than this from the other mesh are excluded */
    bool *excluded[2]; /* if not NULL, filled with a flag for each face of the first and the second mesh */
    const face_errors *errors; /* if not NULL, is filled, which takes about twice as long; with
                                  bound_distance, needs no limit */
    bool tries_overlay; /* first, which is quicker but looser: see overlay.h. It leaves `excluded` unset. */
} bound_options;

typedef struct distance_bound {
    /* No point of a face that is not excluded is farther than this from the other mesh, rounding included.
     * It is at most `limit`. It exceeds the larger of `enough` and 1.1 times the real distance only by the
     * rounding (some millionths of the meshes' size), or where tangled faces use up the allowed work.
     * Without a limit, it is INFINITY when just one of the meshes has no faces. */
    double distance;
    uint32_t excluded_count; /* over both meshes; a face within 3% of the limit may be among them */
} distance_bound;

/* The meshes need have nothing in common, and may be invalid. False when `scratch` has failed. */
bool bound_distance(const mesh *first, const mesh *second, const bound_options *options, arena *scratch,
                    distance_bound *bound);

/* One direction only. The options have errors, of which the source is the second mesh if `from_second`, and
 * their limit is on those. Only the source has `excluded` flags, which are false at first. Each face's
 * distance is about as tight as bound_distance's would be for it and a few of its neighbours. False when
 * `scratch` has failed. */
bool bound_each_face(const mesh *source, const mesh *target, bool from_second, const bound_options *options,
                     arena *scratch);
