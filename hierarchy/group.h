#pragma once
#include "hierarchy/cluster.h"

/* Gives each meshlet a group of about `size` meshlets that share long borders or, failing that, lie close.
 * Old borders were locked and so are dense: METIS avoids cutting them again. NULL on failure. */
uint32_t *group_meshlets(const cluster *cluster, uint32_t size, arena *arena);
