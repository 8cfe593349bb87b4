/* Which rank gets which cluster. No result depends on it. */
#pragma once
#include "partition/partition.h"

/* The most that a plan has. With 95, the ranks' faces were even to within 2%. */
enum { NODES_PER_RANK = 128 };

/* Collective. Places the plan's clusters so that the ranks get equally many of the mesh's faces, neighbours
 * stay together, and few faces move: of the mesh, and of a `dense` level (or NULL) that will be scattered
 * too. `is_even` says that each face is about as much work. */
whittle_status assign_clusters(partition *plan, distributed_mesh *mesh, distributed_mesh *dense,
                               bool is_even);
