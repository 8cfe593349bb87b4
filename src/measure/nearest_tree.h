/* The inside of a nearest_index: a tree of boxes, eight to a node, over faces in Morton order. */
#pragma once
#include "measure/nearest_index.h"
#include "mesh/dispatch.h"

enum { NODE_WIDTH = 8 };

/* A child with this bit is a leaf: up to eight faces from the slot in its other bits. */
#define LEAF_BIT 0x80000000u

typedef struct nearest_node {
    float lower[3][NODE_WIDTH], upper[3][NODE_WIDTH]; /* infinitely far for an unused child */
    uint32_t children[NODE_WIDTH];
} nearest_node;

/* A second box for each child of a node, along unit axes of its own. */
typedef struct oriented_boxes {
    float axes[3][3][NODE_WIDTH], lower[3][NODE_WIDTH], upper[3][NODE_WIDTH];
} oriented_boxes;

/* A search in the index's float space. It finds only what is nearer than `squared` is at first. */
typedef struct nearest_search {
    float point[3], squared;
} nearest_search;

SIMD_DECLARE(bool, nearest_build_tree, (nearest_index * index, arena *arena));
/* Whether some node's children overlap as those over slivers do. If so, building ends with the next. */
SIMD_DECLARE(bool, nearest_is_crowded, (const nearest_index *index, uint32_t node_count));
SIMD_DECLARE(void, nearest_orient, (nearest_index * index, uint32_t node_count, arena *arena));
/* Gives each search its face or NO_INDEX. The mesh has faces. */
SIMD_DECLARE(void, nearest_search_tree,
             (const nearest_index *index, nearest_search *searches, size_t count, local_index *faces));
/* A face that looks against a search's normal has `penalty` added to its squared distance. */
typedef struct nearest_facing {
    const float *normals; /* three floats for each search; or NULL */
    float penalty;
} nearest_facing;

SIMD_DECLARE(void, nearest_search_facing,
             (const nearest_index *index, nearest_search *searches, nearest_facing facing, size_t count,
              local_index *faces));
/* One search from an infinite distance, which ends at the first face whose squared distance is under
 * `enough`. `hint` is LEAF_BIT, or as a search near this one left it. */
SIMD_DECLARE(local_index, nearest_search_until,
             (const nearest_index *index, nearest_search *search, float enough, uint32_t *hint));
/* Both arrays are filled up to a multiple of eight, with real faces. */
SIMD_DECLARE(void, nearest_weigh,
             (const nearest_index *index, const nearest_search *searches, const local_index *faces,
              size_t count, nearest_hit *hits));
