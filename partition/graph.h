/* Splitting a weighted graph with METIS. Nothing else calls METIS, whose traps are handled here. */
#pragma once
#include "mesh/arena.h"
#include "mesh/sort.h"

/* Each edge is listed at both of its ends. */
typedef struct graph {
    uint32_t node_count;
    uint32_t *edge_start; /* node_count + 1 */
    uint32_t *neighbours;
    uint64_t *node_weights, *edge_weights;
} graph;

static inline uint64_t graph_edge_key(uint32_t a, uint32_t b)
{
    return a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
}

/* Where a face belongs, given the owners of its corners. */
static inline uint32_t majority(uint32_t a, uint32_t b, uint32_t c)
{
    return b == c ? b : a;
}

/* Sorts (graph_edge_key, weight) pairs and sums the repeats. Returns how many are left. */
size_t graph_merge_edges(keyed *edges, size_t count, arena *scratch);

/* Counts faces, given their corners' nodes, as merged edges: from a node to itself for those that belong to
 * it, and between two nodes for those that join them. `edges` has room for two a face. Returns how many. */
size_t graph_count_faces(const uint32_t *nodes, size_t face_count, keyed *edges, arena *scratch);

/* Both return false when the arena has failed. `edges` are merged, and none joins a node to itself. */
bool graph_build(graph *graph, uint32_t node_count, uint64_t *node_weights, const keyed *edges,
                 size_t edge_count, arena *arena);

/* Gives each node a part below `part_count`: of about equal weight, with light edges between them.
 * A part may be empty. The result depends on the graph alone. */
bool graph_split(const graph *graph, uint32_t part_count, uint32_t *part_of, arena *scratch);
