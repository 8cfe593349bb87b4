/* Whether two faces meet, by exact tests. */
#pragma once
#include "mesh/mesh.h"

typedef struct exact_face {
    double corners[3][3];
} exact_face;

typedef enum contact {
    CONTACT_NONE,    /* they share nothing, or only a corner or an edge of both */
    CONTACT_TOUCHES, /* they share more, but neither passes through the other; overlaps in one plane too */
    CONTACT_PASSES   /* each passes through the inside of the other */
} contact;

/* Corners at one position are one corner. A face without area meets nothing. */
contact contact_of(const exact_face *first, const exact_face *second);

static inline exact_face exact_face_of(const mesh *mesh, size_t face)
{
    exact_face result;
    for (size_t corner = 0; corner < 3; corner++)
        for (int axis = 0; axis < 3; axis++)
            result.corners[corner][axis] = mesh->vertices[mesh->corners[3 * face + corner]].position[axis];
    return result;
}
