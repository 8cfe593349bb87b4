/* One cluster's part in a round. */
#pragma once
#include "hierarchy/hierarchy.h"

/* Summed over the ranks, so all are integers. */
typedef struct round_counts {
    uint64_t meshlets, triangles, bytes, pages; /* that went into pages */
    uint64_t remaining_meshlets, changed_groups;
} round_counts;

/* Where this rank's clusters put their results. */
typedef struct round_work {
    const build_state *state;
    task *task;
    level *next;
    store *pages;
    arena kept; /* for what a cluster makes */
    bool is_one_cluster;
    round_counts counts;
    double largest_error; /* of the meshlets in its pages */
} round_work;

/* Groups the meshlets, and makes a page and coarser meshlets of each group. Those of a group that is stuck
 * go on as they are, to be grouped anew. Local; failures are left in the task's error. */
void round_work_cluster(round_work *round, cluster *cluster, uint32_t number);
