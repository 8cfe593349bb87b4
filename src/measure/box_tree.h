/* Building a tree of nearest_nodes over any boxes. For *.simd.c files. */
#pragma once
#include "measure/nearest_tree.h"
#include "mesh/simd.h"
#include "mesh/sort.h"

/* A box as its lower corner and its negated upper corner, so that one minimum joins two boxes. */
typedef simd simd_box;

SIMD_INLINE simd_box box_of(float4 point)
{
    return simd_pair(point, -point);
}

/* A node has eight children or more than eight faces in its leaves. */
static inline size_t most_tree_nodes(uint32_t boxes)
{
    return boxes / (NODE_WIDTH - 1) + 1;
}

/* `order` has a key of 0 and the number of each box, and gets them by slot. The centres of `places`, which
 * may be `boxes`, decide that order. Gives the number of nodes. */
SIMD_DECLARE(uint32_t, build_box_tree,
             (nearest_node * nodes, const simd_box *boxes, const simd_box *places, keyed *order, keyed *spare,
              uint32_t count));
