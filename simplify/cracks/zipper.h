/* Choosing the joins. Each crack is pinched shut where it is narrowest, and zipped both ways from there, so
 * that joins never cross. After Barequet and Sharir, "Filling gaps in the boundary of a polyhedron", 1995. */
#pragma once
#include "simplify/cracks/boundary.h"

/* `points` lists those on open borders. Failures are left in the arena's error. */
void zip_cracks(boundary *boundary, const local_index *points, uint32_t count, arena *scratch);
