/* Closing cracks without making faces cross. */
#pragma once
#include "measure/surroundings.h"
#include "simplify/cracks/boundary.h"

/* Locks the vertices of `cluster` whose joins made faces that it had no right to make, or all of them
 * if `gives_up`. Gives whether there were any. The joins have been applied to the boundary's mesh. */
bool lock_offending_joins(mesh *cluster, const boundary *boundary, const surroundings *around, bool gives_up,
                          arena *scratch);
