/* Regrouping a mesh's chunks into compact clusters, assigned to the ranks in balance. */
#pragma once
#include "store/distributed_mesh.h"

enum { CLUSTER_TRIANGLES = 16384 };

/* Gives every point of space an owner, which is a cluster. It is the same on every rank, and apart from the
 * ranks it depends on the mesh and the seed alone. */
typedef struct partition {
    struct cells *cells;
    uint32_t *cluster_of_cell;
    uint32_t cluster_count;
    int *ranks; /* the rank of each cluster */
} partition;

/* Collective. Plans clusters of about `triangles` each; another seed moves their borders.
 * The plan lives in `arena`. */
whittle_status partition_plan(partition *plan, distributed_mesh *mesh, uint32_t triangles, uint32_t seed,
                              arena *arena);

/* The same clusters, but most stay on the rank that holds their faces. It saves most of the traffic, and
 * suits work that costs about the same for every triangle. */
whittle_status partition_plan_locally(partition *plan, distributed_mesh *mesh, uint32_t triangles,
                                      uint32_t seed, arena *arena);

/* The owner of each vertex. It follows from the position and, in crowded spots, the id. */
void partition_locate(const partition *plan, const vertex *vertices, size_t count, uint32_t *clusters);
