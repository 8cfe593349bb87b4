/* Following errors face by face through a step. Adding up whole steps' bounds is loose, as their maxima lie
 * at different places: on a hierarchy the sums were up to four times the real distance. */
#pragma once
#include "mesh/mesh.h"

/* Given how far each face of the first mesh is from an original, a bound raises `reached` to the same for the
 * second: a face is within its error of the original, and each point of the original within some face's error
 * of that face. Lengths are in model units. */
typedef struct face_errors {
    const float *carried; /* for each face of the first mesh */
    float *reached;       /* for each face of the second; zero at first */
} face_errors;

/* Part of one of the two faces lies within `distance` of the other. */
static inline void link_face_errors(const face_errors *errors, local_index first, local_index second,
                                    float distance)
{
    const float error = (errors->carried[first] + distance) * (1 + 0x1p-22f), known = errors->reached[second];
    errors->reached[second] = error > known ? error : known;
}
