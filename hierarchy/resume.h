/* A build's use of the checkpoint: each round is a step, and each region a unit. */
#pragma once
#include "hierarchy/round.h"

/* Unless the first call restores the region's results from the checkpoint, work it and make the second. Both
 * need `round` to have counted nothing but this region. */
bool region_restore(round_work *round, const region *region, uint64_t number);
void region_keep(const round_work *round);

/* Collective; agrees inside. Brings back the pages and the level that the builder's state has reached. */
whittle_status builder_restore(builder *builder);
