/* One region's part in a round. */
#pragma once
#include "hierarchy/hierarchy.h"

/* Summed over the ranks, so all are integers. */
typedef struct round_counts {
    uint64_t clusters, triangles, bytes, pages; /* that went into pages */
    uint64_t remaining_clusters, changed_groups;
} round_counts;

/* Where this rank's regions put their results. */
typedef struct round_work {
    const build_state *state;
    team *team;
    level *next;
    store *pages;
    arena kept; /* for what a region makes */
    bool is_one_region;
    round_counts counts;
    double largest_error; /* of the clusters in its pages */
} round_work;

/* Groups the clusters, and makes a page and coarser clusters of each group. Those of a group that is stuck
 * go on as they are, to be grouped anew. Local; failures are left in the team's fault. */
void round_work_region(round_work *round, region *region, uint32_t number);
