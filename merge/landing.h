/* The final global pass over a result too large for one rank: it ends on the target by quotas. */
#pragma once
#include "qem/qem.h"
#include "team/clusters.h"
#include "team/pieces.h"

/* Collective; agrees inside. Consumes the clusters. Opens `result`, which the caller closes, with one piece
 * for each cluster, on that cluster's rank. It has `target` triangles or up to two fewer, or more if the
 * clusters run out of collapses. Best when a fifth or less must go. */
whittle_status land_on_target(const cluster_set *clusters, qem_options kernel, uint64_t target,
                              piece_set *result);
