/* One cluster's part in a round. */
#pragma once
#include "hierarchy/page.h"
#include "hierarchy/state.h"

/* A unit's sums. Its `largest` is the largest error of the meshlets in its pages. */
typedef struct round_counts {
    uint64_t meshlets, triangles, bytes, pages; /* that went into pages */
    uint64_t remaining_meshlets, changed_groups;
} round_counts;

typedef struct hierarchy_round {
    const build_state *state;
    bool is_one_cluster;
    arena kept;         /* for the coarse meshlets, which outlive their group's scratch */
    const baker *baker; /* NULL where nothing is baked */
    uint64_t triangles; /* of the level */
} hierarchy_round;

/* Groups a cluster's meshlets, and makes a page and coarser meshlets of each group. Those of a group that is
 * stuck go on as they are, to be grouped anew. The pages and their batch's tally are the map's records. */
void coarsen_cluster(work_unit *unit, void *context); /* a hierarchy_round */

/* One group, halved. */
typedef struct reduction {
    mesh mesh;

    bool is_stuck; /* too much of the group is border; the other fields are unset */
    bool changed_topology;
} reduction;

/* Aims at whole meshlets of `meshlet_triangles`. The result is in `arena`; false when that has failed. */
bool reduce_group(const mesh *group, uint32_t meshlet_triangles, uint32_t level, arena *arena,
                  reduction *reduced);

/* How far a halved group is from the input. */
typedef struct group_error {
    double largest;  /* in grid steps */
    float *of_faces; /* NULL where `largest` stands for all */
} group_error;

/* `group` has the faces of `members`, in order. The result is in `arena`; false when that has failed. */
bool measure_error(const mesh *group, meshlet_list members, const mesh *half, uint32_t level, arena *arena,
                   group_error *error);
