/* The mesh that is simplified for baking: the input without what the new atlas will hold, and so without its
 * seams.
 */
#pragma once
#include "bake/materials.h"

/* Collective. Replaces `shape`, whose material labels are the plan's groups. Faces that are not baked keep
 * all their attributes. */
whittle_status shape_of_source(distributed_mesh *shape, const bake_plan *plan, distributed_mesh *clusters);

/* The same for one cluster at a time. It lives in `arena`, and is NULL when that has failed. */
typedef struct stripper stripper;
stripper *stripper_make(const bake_plan *plan, const layout *input, arena *arena);
const layout *stripped_layout(const stripper *stripper);
/* The faces keep their order, and vertices that only a seam parted become one. False on failure. */
bool strip_and_weld(const stripper *stripper, const mesh *cluster, mesh *shape, arena *arena);
bool weld_equal_vertices(mesh *mesh, arena *arena);
