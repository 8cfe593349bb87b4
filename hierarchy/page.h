/* Pages, from a group's clusters. */
#pragma once
#include "hierarchy/cluster.h"

typedef struct cluster_list {
    cluster **items;
    uint32_t count;
} cluster_list;

/* The largest own error among the clusters, in grid steps. */
double largest_error(cluster_list clusters);

/* The page of `members`, in `arena`, whose simplification gave `made`, within `error` of the input. Its place
 * and its checksum are left unset. NULL on failure. */
page_record *page_make(cluster_list members, cluster_list made, double error, uint32_t level, arena *arena);
