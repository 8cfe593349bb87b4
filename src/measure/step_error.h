/* Measures one step of simplifying, and carries the error over it from place to place.
 *
 * Each vertex's radius bounds the errors of all its faces, in the sense of face_errors.h. So a face's error
 * is at most the least radius of its corners, and one bad spot does not spend its neighbours' allowance. */
#pragma once
#include "mesh/mesh.h"

/* Lengths are in model units. */
typedef struct step_limits {
    double limit;      /* on the error of each face that the step made */
    double enough;     /* a distance this small need not be tightened */
    int unit_exponent; /* of the radii */
} step_limits;

/* If the step keeps the limit, sets the radii and the error of `after`, and gives true. Otherwise marks faces
 * that may exceed it, of `before` and of `after`, in `exceeding` unless those are NULL. It is quickest where
 * the vertices of `after` have the ids of near ones in `before`. False too when `scratch` has failed. */
bool measure_step(const mesh *before, mesh *after, const step_limits *limits, bool *const exceeding[2],
                  arena *scratch);
