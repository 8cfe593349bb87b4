/* The end of a run: the final global pass on a mesh small enough for one rank, and the fit. */
#pragma once
#include "qem/qem.h"
#include "store/clusters.h"
#include "store/distributed_mesh.h"

/* The most triangles that one rank finishes alone. */
enum { FINAL_PASS_TRIANGLES = 1 << 17 };

/* All are collective. They open `result`, which the caller closes. */

/* Stitches the one cluster of `whole`, takes it to the target, and fits it: to `dense` if that is not NULL,
 * else to a level of its own. */
whittle_status finish_whole(const cluster_set *whole, store *dense, qem_options kernel, uint64_t target,
                            distributed_mesh *result);

/* A result too large for that is fitted in two steps, which both consume it. The first takes the clusters
 * that met the target, and the second new ones, so that it can move the points that the first had locked.
 * `dense` has the same bins as those clusters. */
whittle_status fit_clusters(distributed_mesh *landed, store *dense, qem_options kernel,
                            distributed_mesh *result);
whittle_status fit_borders(const cluster_set *clusters, store *dense, qem_options kernel,
                           distributed_mesh *result);
