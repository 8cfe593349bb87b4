/* For each vertex of a result, the nearest vertex of the arrays that it was made from. */
#pragma once
#include "store/task.h"
#include <whittle/mesh.h>

/* Collective. Fills the `source_vertices` of this rank's `result`, which may be empty. `offset` is what
 * recentring has subtracted from its positions. */
whittle_status find_source_vertices(task *task, const whittle_mesh *block, const double offset[3],
                                    const whittle_mesh *result);
