/* Finding the faces whose boxes meet a box, in a mesh that may change. */
#pragma once
#include "measure/nearest_tree.h"
#include "mesh/simd.h"

/* A corner's fourth word is a name. Corners with equal names are at one position. */
typedef struct named_face {
    float4 corners[3];
} named_face;

static inline uint32_t name_of(float4 point)
{
    return (uint32_t)((int32_t __attribute__((vector_size(16))))point)[3];
}

/* How far a float coordinate may be from the position that it stands for. */
typedef struct float_error {
    float relative, absolute;
} float_error;

/* Each face has a slot. Those from `indexed` on came after the tree was built, and every search tests them.
 */
typedef struct face_tree {
    const float4 *points; /* borrowed, like the corners, and named */
    const local_index *corners;
    float_error error;
    uint32_t slot_count, indexed;
    local_index *faces; /* by slot; NO_INDEX for one that has gone */
    float *bounds[6];   /* by slot: the lower corner, then the upper */
    nearest_node *nodes;
    uint32_t node_count;
    uint32_t *slot_parents, *node_parents; /* NODE_WIDTH times a node, plus a child */
    uint32_t *queue, *leaves;
    uint32_t *found; /* the slots that the last search met */
} face_tree;

/* A leaf of a face_tree also holds its number of slots. */
static inline uint32_t leaf_begin(uint32_t leaf)
{
    return (leaf & ~LEAF_BIT) / NODE_WIDTH;
}

static inline uint32_t leaf_size(uint32_t leaf)
{
    return leaf % NODE_WIDTH + 1;
}

static inline named_face tree_face(const face_tree *tree, local_index face)
{
    const local_index *corners = tree->corners + 3 * (size_t)face;
    return (named_face){{tree->points[corners[0]], tree->points[corners[1]], tree->points[corners[2]]}};
}

/* Whether two of its corners have one name. */
static inline bool face_is_gone(const named_face *face)
{
    const uint32_t a = name_of(face->corners[0]), b = name_of(face->corners[1]),
                   c = name_of(face->corners[2]);
    return (a == b) | (b == c) | (c == a);
}

/* Takes room for `capacity` faces, about 90 bytes each, for a tree whose first three fields are set. Both are
 * false when the arena has failed. */
SIMD_DECLARE(bool, face_tree_open, (face_tree * tree, uint32_t capacity, arena *arena));
/* Enters the first `count` faces anew. */
SIMD_DECLARE(bool, face_tree_build, (face_tree * tree, uint32_t count, arena *scratch));

/* Follows the faces in these slots, which have changed or gone. */
SIMD_DECLARE(void, face_tree_refit, (face_tree * tree, const uint32_t *slots, uint32_t count));

/* Lists in `found` the slots from `first_slot` on that may meet the box around some faces, and gives their
 * number. `first_slot` is where a leaf begins. */
SIMD_DECLARE(uint32_t, face_tree_find,
             (const face_tree *tree, const named_face *faces, uint32_t count, uint32_t first_slot));
