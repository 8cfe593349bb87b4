/* The types that nearest.h shares with its vector code. */
#pragma once
#include "mesh/mesh.h"

/* Floats stand for (position - origin) * scale. The scale is a power of two. */
typedef struct float_space {
    double origin[3], scale;
} float_space;

/* It holds the positions as they were when it was built, and borrows the corners. */
typedef struct nearest_index {
    float_space space;
    uint32_t face_count;
    const local_index *corners;
    float *points;                          /* four floats for each vertex */
    struct nearest_node *nodes;             /* the root is first */
    const struct oriented_boxes **oriented; /* by node, for those among slivers; NULL if there are none */
    local_index *faces;                     /* by slot, the order of the tree's leaves */
    float *rows;                            /* each term of the faces' flat_triangles is a row, by slot */
    size_t row_length;
    /* May be set once built. If not 0, a search stops at the best face of this many leaves. */
    uint32_t most_leaves;
} nearest_index;

typedef struct nearest_hit {
    local_index face; /* NO_INDEX when there is none */
    float weights[3]; /* of the face's corners at its nearest point: none negative, and summing to 1 */
    float distance;   /* in model units, right to about a millionth of the mesh's size */
} nearest_hit;
