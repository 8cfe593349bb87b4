/* One round: every cluster is simplified under one limit on cost, with its shared border locked. */
#pragma once
#include "merge/tally.h"

typedef struct round_goal {
    uint64_t triangles; /* aimed at; 0 to go as far as the kernel's limits let it */
    uint64_t least;     /* never undershot */
    uint32_t cluster_count;
    bool has_borders; /* between the clusters; without, each stays on its rank, beside its dense level */
} round_goal;

/* Collective. Each cluster becomes one chunk of `result`, which may be `clusters`. The round sets the target
 * and the limit in `kernel`, and adds to its tally. Gives an estimate of the faces that the options hold in
 * place; where they are too many for the goal, the round aims higher. */
uint64_t simplify_clusters(distributed_mesh *clusters, distributed_mesh *result, qem_options kernel,
                           round_goal goal);

/* What became of a few of the clusters with no limit on cost. */
typedef struct round_trial {
    const uint64_t *removed; /* faces at each of the COST_LEVELS; in the task's scratch, or NULL on failure */
    double faces, locked_points; /* at first */
    uint64_t stuck_faces;
} round_trial;

/* Collective. Leaves the clusters as they are. */
round_trial try_round(distributed_mesh *clusters, qem_options kernel, round_goal goal);

/* The cost below which the trial removed so many faces. */
cost_level limit_that_removes(const round_trial *trial, double faces);
