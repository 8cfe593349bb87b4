/* One cluster's part in a round. */
#pragma once
#include "hierarchy/state.h"

/* A unit's sums. Its `largest` is the largest error of the meshlets in its pages. */
typedef struct round_counts {
    uint64_t meshlets, triangles, bytes, pages; /* that went into pages */
    uint64_t remaining_meshlets, changed_groups;
} round_counts;

typedef struct hierarchy_round {
    const build_state *state;
    bool is_one_cluster;
    arena kept; /* for the coarse meshlets, which outlive their group's scratch */
} hierarchy_round;

/* Groups a cluster's meshlets, and makes a page and coarser meshlets of each group. Those of a group that is
 * stuck go on as they are, to be grouped anew. The pages and their batch's tally are the map's records. */
void coarsen_cluster(work_unit *unit, void *round);
