/* The nearest triangle of one mesh to each of many points. */
#pragma once
#include "measure/nearest_index.h"

/* The space in which `bounds` lies within the unit ball. */
float_space float_space_around(const box *bounds);

/* Takes about 110 bytes a face of `arena`, and about 30 more among slivers. False when that has failed. */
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
