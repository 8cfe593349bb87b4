#pragma once
#include "mesh/mesh.h"

/* Collapses the shortest edges whatever that does to the topology, until at most `target` faces are left or
 * every point is locked. Handles close and islands vanish, but each edge is still walked as often one way as
 * the other, so no crack opens. Some face remains, and no vertex moves to a new place. False on failure. */
bool loosen(mesh *group, uint32_t target, arena *scratch);
