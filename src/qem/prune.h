/* Removing the components that collapses have brought down to their last faces. One goes at the cost of its
 * area and its distance from what stays. Faces that merely share a point are apart here. */
#pragma once
#include "qem/collapse.h"

/* Looks at the components of the blocked edges, which have the patch's numbering. The patch is compact and
 * has its fans; if any faces go, it must be compacted. Gives the faces of the components that wait for a
 * later pass. */
uint32_t prune_components(patch *patch, const candidates *candidates, const walk *walk, walk_counts *counts);
