/* The final global pass over a result too large for one rank: it ends on the target by quotas. */
#pragma once
#include "qem/qem.h"
#include "store/clusters.h"
#include "store/distributed_mesh.h"

/* Collective. Consumes the clusters. Opens `result`, which the caller closes, with one chunk
 * for each cluster, on that cluster's rank. It has `target` triangles or up to two fewer, or more if the
 * clusters run out of collapses. Best when a fifth or less must go. */
whittle_status run_quota_pass(const cluster_set *clusters, qem_options kernel, uint64_t target,
                              distributed_mesh *result);
