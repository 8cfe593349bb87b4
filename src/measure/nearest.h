/* The nearest triangle of one mesh to each of many points. */
#pragma once
#include "mesh/mesh.h"

/* Floats stand for (position - origin) * scale. The scale is a power of two. */
typedef struct float_space {
    double origin[3], scale;
} float_space;

/* The space in which `bounds` lies within the unit ball. */
float_space float_space_around(const box *bounds);

/* It holds the positions as they were when it was built, and borrows the corners. */
typedef struct nearest_index {
    float_space space;
    uint32_t face_count;
    const local_index *corners;
    float *points;              /* four floats for each vertex */
    struct nearest_node *nodes; /* the root is first */
    local_index *faces;         /* by slot, the order of the tree's leaves */
    float *rows;                /* each term of the faces' flat_triangles is a row, by slot */
    size_t row_length;
    /* May be set once built. If not 0, a search settles for the best face of this many leaves. */
    uint32_t most_leaves;
} nearest_index;

typedef struct nearest_hit {
    local_index face; /* NO_INDEX when there is none */
    float weights[3]; /* of the face's corners at its nearest point: none negative, and summing to 1 */
    float distance;   /* in model units, right to about a millionth of the mesh's size */
} nearest_hit;

/* Takes about 110 bytes a face of `arena`. False when that has failed. */
bool nearest_build(nearest_index *index, const mesh *mesh, arena *arena);
bool nearest_build_in(nearest_index *index, const mesh *mesh, const float_space *space, arena *arena);

/* Point i is three doubles at `stride * i` bytes past `positions`. Neighbours in a row are faster. */
void nearest_find(const nearest_index *index, const double *positions, size_t stride, size_t count,
                  nearest_hit *hits);

/* Gives each hit the nearest face that is nearer than its `distance`, or else NO_INDEX. `normals` may be
 * NULL, or have three floats for each point: a face that looks the other way then counts as hypot(distance,
 * `penalty`). */
void nearest_improve(const nearest_index *index, const double *positions, size_t stride, size_t count,
                     const float *normals, double penalty, nearest_hit *hits);

/* Lowers each of `distances` to that of its point, where that is less. Start them at INFINITY, or at what
 * another part of the surface gave, which is faster. */
void nearest_lower(const nearest_index *index, const double *positions, size_t stride, size_t count,
                   float *distances);
