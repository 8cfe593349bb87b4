/* Directions on a face: those of its texture, and those that its corners carry. */
#pragma once
#include "bake/plane.h"
#include "measure/geometry.h"

static inline void subtract3(const double a[3], const double b[3], double difference[3])
{
    for (int axis = 0; axis < 3; axis++)
        difference[axis] = a[axis] - b[axis];
}

/* How the position changes with each of two coordinates, given those of the face's corners. Both are 0 where
 * the coordinates span no area. */
static inline void texture_axes(const mesh *mesh, size_t face, const point2 at[3], double right[3],
                                double up[3])
{
    const double x[2] = {at[1].x - at[0].x, at[2].x - at[0].x}, y[2] = {at[1].y - at[0].y, at[2].y - at[0].y};
    const double area = x[0] * y[1] - x[1] * y[0], factor = isnormal(area) ? 1 / area : 0;
    double second[3], third[3];
    subtract3(corner_position(mesh, face, 1), corner_position(mesh, face, 0), second);
    subtract3(corner_position(mesh, face, 2), corner_position(mesh, face, 0), third);
    for (int axis = 0; axis < 3; axis++) {
        right[axis] = (second[axis] * y[1] - third[axis] * y[0]) * factor;
        up[axis] = (third[axis] * x[0] - second[axis] * x[1]) * factor;
    }
}

/* The frame that a renderer derives from a texture's axes. Its bitangent points up the image. */
static inline void tangent_frame(const double right[3], const double down[3], const double normal[3],
                                 double tangent[3], double bitangent[3])
{
    cross3(normal, right, bitangent);
    normalize3(bitangent);
    cross3(bitangent, normal, tangent);
    const double sign = dot3(bitangent, down) > 0 ? -1 : 1;
    for (int axis = 0; axis < 3; axis++)
        bitangent[axis] *= sign;
}

/* Where a face shows a texture, from the image's top left. `map` is as texture_transform gives it. */
static inline triangle2 mapped_texcoords(const mesh *mesh, size_t face, const attribute *set,
                                         const double map[6])
{
    triangle2 triangle = face_texcoords(mesh, face, set);
    for (point2 *at = triangle.at; at < triangle.at + 3; at++) {
        const double u = at->x, v = 1 - (double)at->y;
        *at = (point2){(float)(map[0] * u + map[1] * v + map[2]), (float)(map[3] * u + map[4] * v + map[5])};
    }
    return triangle;
}

/* The unit vector of a normal or a tangent at a point of the face, or 0. */
static inline void blend_direction(const mesh *mesh, size_t face, const float weights[3],
                                   const attribute *attribute, double direction[3])
{
    direction[0] = direction[1] = direction[2] = 0;
    for (size_t corner = 0; corner < 3; corner++) {
        const attribute_word *given = mesh_row(mesh, mesh->corners[3 * face + corner]) + attribute->offset;
        for (int axis = 0; axis < 3; axis++)
            direction[axis] += weights[corner] * given[axis].real;
    }
    normalize3(direction);
}
