/* Regrouping a mesh into what a GPU draws with one call. */
#pragma once
#include "store/distributed_mesh.h"

/* Both are collective. Labels from `material_count` on all mean no material. */

/* Scatters the mesh into clusters of space. Without materials, each is a primitive already. */
whittle_status cluster_for_primitives(distributed_mesh *mesh, uint32_t material_count);

/* Joins the chunks' faces, in their order, into primitives of one material each, which are in the order of
 * the materials. The mesh is then fit only to write. */
whittle_status group_into_primitives(distributed_mesh *mesh, uint32_t material_count);
