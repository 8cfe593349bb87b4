/* One round: every cluster is simplified under one limit on cost, with its shared border locked. */
#pragma once
#include "qem/qem.h"
#include "team/clusters.h"
#include "team/pieces.h"

typedef struct round_goal {
    uint64_t triangles; /* aimed at; 0 to go as far as the error limit lets it */
    uint64_t least;     /* never undershot */
} round_goal;

/* Collective; agrees inside. Opens `result`, which the caller closes, and fills it with one piece for each
 * cluster. The round sets the target and the limit in `kernel`. */
whittle_status round_run(const cluster_set *clusters, qem_options kernel, round_goal goal, piece_set *result);
