/* Choosing the joins. Each crack is pinched shut where it is narrowest, and zipped both ways from there, so
 * that joins never cross. After Barequet and Sharir, "Filling gaps in the boundary of a polyhedron", 1995. */
#pragma once
#include "merge/cracks/rim.h"

/* `points` lists those on open borders. Failures are left in the arena's fault. */
void zip_cracks(rim *rim, const local_index *points, uint32_t count, arena *scratch);
