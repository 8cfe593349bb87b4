/* A build's use of the checkpoint: each round is a step, and each cluster a unit. */
#pragma once
#include "hierarchy/round.h"

/* Unless the first call restores the cluster's results from the checkpoint, work it and make the second. Both
 * need `round` to have counted nothing but this cluster. */
bool cluster_restore(round_work *round, const cluster *cluster, uint64_t number);
void cluster_keep(const round_work *round);

/* Collective. Brings back the pages and the level that the builder's state has reached. */
whittle_status builder_restore(builder *builder);
