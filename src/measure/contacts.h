/* All pairs of one mesh's faces that meet. */
#pragma once
#include "measure/contact.h"
#include "measure/face_tree.h"

/* A mesh's faces in a tree. */
typedef struct mesh_tree {
    float_space space;
    face_tree tree;
} mesh_tree;

/* The error of floats that stand for a mesh's positions in `space`, or that positions are made from. */
float_error float_error_in(const float_space *space, const layout *layout);

/* Rounds to float, and to a range in which boxes stay finite. */
float4 named_point_in(const float_space *space, const double position[3], uint32_t name);

/* A point's name is `first_name` plus its first vertex. `space` may be NULL. The mesh's corners are borrowed.
 * False when `arena` has failed. */
bool mesh_tree_build(mesh_tree *index, const mesh *mesh, const float_space *space, uint32_t first_name,
                     arena *arena);

typedef void contact_taker(void *context, local_index a, local_index b, contact kind);

/* Gives `take` each pair that meets, at least once. Unless `wanted` is NULL, it may leave out the pairs of
 * which neither face is wanted. False if faces lie in such heaps that it gave up, to keep the time linear, or
 * when `scratch` has failed. */
bool find_contacts(const mesh *mesh, const bool *wanted, contact_taker *take, void *context, arena *scratch);
