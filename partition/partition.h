/* Regrouping a mesh's chunks into compact clusters, and placing those on the ranks. */
#pragma once
#include "partition/cells.h"

enum { CLUSTER_TRIANGLES = 16384 };

/* Gives every point of space an owner, which is a cluster. Apart from the placement, it depends on the mesh
 * and the seed alone. */
typedef struct partition {
    cells cells; /* all zeroes for one cluster */
    uint32_t cluster_count;
    uint32_t node_shift; /* runs of 2^node_shift clusters are placed together, as a node of a graph */
    int *rank_of_node;
    void *context; /* for a face_assigner that groups by more than space; see scatter.h */
} partition;

/* Collective. Plans clusters of about `triangles` each, and places them; another seed moves their borders.
 * The plan lives in the task's scratch arena. */
whittle_status partition_plan(partition *plan, distributed_mesh *mesh, uint32_t triangles, uint32_t seed);

/* Collective. The same, but all are on rank 0 until assign_clusters places them. */
whittle_status partition_cut(partition *plan, distributed_mesh *mesh, uint32_t triangles, uint32_t seed);

/* The owner of each vertex. It follows from the position and, in crowded spots, the id. Vertices outside this
 * rank's chunks of the planned mesh need a cells_fetch first. */
void partition_locate(const partition *plan, const vertex *vertices, size_t count, uint32_t *clusters);

static inline int partition_rank(const partition *plan, uint64_t cluster)
{
    return plan->rank_of_node[cluster >> plan->node_shift];
}
