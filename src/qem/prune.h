/* Removing the components that collapses have brought down to their last faces. One goes at the cost of its
 * area and its distance from what stays. Faces that merely share a point are apart here. */
#pragma once
#include "qem/collapse.h"

typedef struct prune_counts {
    uint32_t removed_faces;
    uint32_t waiting_faces; /* of the components that a later pass must look at */
    uint32_t deferred;
} prune_counts;

/* Looks at the components of the blocked edges, which have the patch's numbering. The patch is compact and
 * has its fans; if any faces go, it must be compacted. */
prune_counts prune_components(patch *patch, const candidates *candidates, const walk *walk,
                              uint32_t blocked_count);
