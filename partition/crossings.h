/* Finding the faces that cross, across clusters and ranks. Everything here is collective. */
#pragma once
#include "partition/fence.h"

/* For a mesh that has been scattered by `plan`. The caller destroys the result's store, after a failure too.
 */
whittle_status find_crossings(crossings *found, const partition *plan, distributed_mesh *clusters,
                              chunk_access access);

/* The same for any mesh, which stays as it is. Unless `sites` is NULL, only the faces that are at none of
 * those are counted; see is_at_site. */
whittle_status find_crossings_in(crossings *found, distributed_mesh *mesh, const crossings *sites);
