/* Pages, from a group's clusters. */
#pragma once
#include "hierarchy/cluster.h"

typedef struct cluster_list {
    cluster **items;
    uint32_t count;
} cluster_list;

/* The largest own error among the clusters, in grid steps. */
double largest_error(cluster_list clusters);

/* The page of `members`, in `arena`, whose simplification gave `made` and moved the surface by at most
 * `step_error`. Its place and its checksum are left unset. NULL on failure. */
page_record *page_make(cluster_list members, cluster_list made, double step_error, uint32_t level,
                       arena *arena);

/* Half the diagonal of a grid cell, rounded up. */
#define SNAP_ERROR 0.8660255
