/* The transforms of nodes, instances and joints. cglm has no doubles, which georeferenced offsets need. */
#pragma once
#include "mesh/layout.h"
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Rows of a 3 x 4 matrix. */
typedef struct affine {
    double rows[3][4];
} affine;

/* Translation, rotation and scale. */
typedef struct pose {
    double parts[3][4];
} pose;

static const pose NO_MOVE = {{{0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1}}};
static const uint32_t POSE_WIDTHS[3] = {3, 4, 3};
static const affine IDENTITY = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

affine affine_of_pose(const pose *pose);
/* A node's own transform, without its parents'. False if it is bad. */
bool affine_of_node(const json_t *node, affine *matrix);
affine affine_multiply(const affine *outer, const affine *inner);

void affine_apply(const affine *matrix, const double point[3], double placed[3]);
/* False if it flattens space, or nearly so. */
bool affine_invert(const affine *matrix, affine *inverse);
/* The most that it lengthens any direction. */
double affine_stretch(const affine *matrix);

/* Transforms the tangents and motions in `count` rows. */
void affine_place_vectors(const affine *matrix, const layout *layout, attribute_word *rows, size_t count);
/* The same for normals, each three floats and `stride` floats after the last. */
void affine_place_normals(const affine *matrix, float *normals, size_t stride, size_t count);
/* Both, for the normals too. */
void affine_place_directions(const affine *matrix, const layout *layout, attribute_word *rows, size_t count);

bool affine_is_identity(const affine *matrix);
/* The matrix for normals, up to a positive factor. Returns whether `matrix` mirrors. */
bool affine_for_normals(const affine *matrix, double normals[3][3]);
