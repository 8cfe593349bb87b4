/* Regrouping a mesh into what a GPU draws with one call. */
#pragma once
#include "store/distributed_mesh.h"

/* Collective. Joins the chunks' faces, in their order, into primitives of one material and about `triangles`
 * each, give or take a chunk. They come in the order of the materials, and labels from `material_count` on
 * all mean none. In a scene, the parts take the place of the materials. The mesh is then fit only to write.
 */
whittle_status group_into_primitives(distributed_mesh *mesh, uint32_t material_count, uint32_t triangles);
