/* Regrouping a mesh's pieces into compact clusters, dealt to the ranks in balance. */
#pragma once
#include "team/pieces.h"

enum { CLUSTER_TRIANGLES = 16384 };

/* Gives every point of space a home cluster. It is the same on every rank, and apart from the owners it
 * depends on the mesh and the seed alone. */
typedef struct partition {
    struct cells *cells;
    uint32_t *cluster_of_cell;
    uint32_t cluster_count;
    int *owners; /* the rank of each cluster */
} partition;

/* Collective; agrees inside. Plans clusters of about `triangles` each; another seed moves their borders.
 * The plan lives in `arena`. */
whittle_status partition_plan(partition *plan, piece_set *mesh, uint32_t triangles, uint32_t seed,
                              arena *arena);

/* The same clusters, but most stay on the rank that holds their faces. It saves most of the traffic, and
 * suits work that costs about the same for every triangle. */
whittle_status partition_plan_locally(partition *plan, piece_set *mesh, uint32_t triangles, uint32_t seed,
                                      arena *arena);

/* The home cluster of each vertex. It follows from the position and, in crowded spots, the id. */
void partition_locate(const partition *plan, const vertex *vertices, size_t count, uint32_t *clusters);

/* Collective; agrees inside. Sends each face to the home cluster of most of its corners. Gives a delivered
 * store (NULL after a failure) with a bin for each cluster, to be read by cluster_read. */
store *partition_scatter(const partition *plan, piece_set *mesh, store_access access);
