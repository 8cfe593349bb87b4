/* Building the meshlet DAG, a round at a time. Both calls are collective. */
#pragma once
#include "hierarchy/state.h"
#include "io/extras.h"

/* Makes all pages, going on from a checkpoint's rounds. It consumes `input`. The caller destroys the pages.
 */
whittle_status hierarchy_build(builder *builder, distributed_mesh *input, meshlet_limits limits,
                               double grid_step);

/* Consumes the pages. `extras` may be NULL. The output is whole or absent. */
whittle_status hierarchy_write(builder *builder, const char *path, const extras *extras, uint64_t *file_size);
