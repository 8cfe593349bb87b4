/* For each vertex of a result, the nearest vertex of the arrays that it was made from. */
#pragma once
#include "mesh/mesh.h"
#include "store/task.h"
#include <whittle/mesh.h>

/* Collective. Fills `found` for this rank's `count` points, with numbers as whittle_mesh describes them.
 * `offset` is what recentring has subtracted from the points. */
whittle_status find_source_vertices(task *task, const whittle_mesh *block, const double offset[3],
                                    const vertex *points, size_t count, uint64_t *found);
