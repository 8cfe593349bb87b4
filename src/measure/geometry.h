/* Faces and points in double precision. */
#pragma once
#include "mesh/hash.h"
#include "mesh/mesh.h"

static inline double dot3(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline void cross3(const double a[3], const double b[3], double product[3])
{
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

/* Gives the length that it had. A vector without a direction becomes 0. */
static inline double normalize3(double vector[3])
{
    const double length = sqrt(dot3(vector, vector)), factor = isnormal(length) ? 1 / length : 0;
    for (int axis = 0; axis < 3; axis++)
        vector[axis] = factor > 0 ? vector[axis] * factor : 0;
    return factor > 0 ? length : 0;
}

/* Some unit vector at a right angle. */
static inline void perpendicular3(const double vector[3], double across[3])
{
    const bool is_along_z = fabs(vector[2]) > fabs(vector[1]);
    cross3((const double[]){0, is_along_z, !is_along_z}, vector, across);
    if (normalize3(across) == 0)
        across[0] = 1;
}

static inline const double *corner_position(const mesh *mesh, size_t face, size_t corner)
{
    return mesh->vertices[mesh->corners[3 * face + corner]].position;
}

static inline double distance3(const double a[3], const double b[3])
{
    const double gap[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]};
    return sqrt(dot3(gap, gap));
}

/* Of the angle between them; 0 where one has no length. */
static inline double cosine3(const double a[3], const double b[3])
{
    const double lengths = sqrt(dot3(a, a)) * sqrt(dot3(b, b));
    return lengths > 0 ? dot3(a, b) / lengths : 0;
}

/* Twice as long as the triangle's area. */
static inline void triangle_normal(const double a[3], const double b[3], const double c[3], double normal[3])
{
    const double u[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]},
                 v[3] = {c[0] - a[0], c[1] - a[1], c[2] - a[2]};
    cross3(u, v, normal);
}

static inline void face_normal(const mesh *mesh, size_t face, double normal[3])
{
    triangle_normal(corner_position(mesh, face, 0), corner_position(mesh, face, 1),
                    corner_position(mesh, face, 2), normal);
}

static inline double face_area(const mesh *mesh, size_t face)
{
    double normal[3];
    face_normal(mesh, face, normal);
    return sqrt(dot3(normal, normal)) / 2;
}

/* Names a point in every part of a mesh. Two points share a key with a chance of one in 2^64. */
static inline uint64_t point_key(const vertex *vertex)
{
    return hash_mix(hash_mix(vertex_id(vertex)) + welded_id(vertex->position));
}
