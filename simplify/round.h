/* One round: every cluster is simplified under one limit on cost, with its shared border locked. */
#pragma once
#include "qem/qem.h"
#include "store/clusters.h"
#include "store/distributed_mesh.h"

typedef struct round_goal {
    uint64_t triangles; /* aimed at; 0 to go as far as the error limit lets it */
    uint64_t least;     /* never undershot */
} round_goal;

/* Simplifies the cluster of `bin`, or recalls the result from the checkpoint. Gives what gave way, and adds
 * that to the kernel's tally. */
qem_tally simplify_or_recall(task *task, uint64_t bin, mesh *cluster, qem_options kernel);

/* Collective. Opens `result`, which the caller closes, and fills it with one chunk for each
 * cluster. The round sets the target and the limit in `kernel`. `stuck_faces` gets an estimate of those
 * that the options hold in place; where they are too many for the goal, the round aims higher. */
whittle_status round_run(const cluster_set *clusters, qem_options kernel, round_goal goal,
                         distributed_mesh *result, uint64_t *stuck_faces);
