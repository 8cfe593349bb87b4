#pragma once
#include "hierarchy/region.h"

/* Gives each cluster a group of about `size` clusters that share long borders or, failing that, lie close.
 * Old borders were locked and so are dense: METIS avoids cutting them again. NULL on failure. */
uint32_t *group_clusters(const region *region, uint32_t size, arena *arena);
