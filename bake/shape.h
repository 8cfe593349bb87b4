/* The mesh that is simplified for baking: the input without what the new atlas will hold, and so without its
 * seams.
 */
#pragma once
#include "bake/materials.h"

/* Collective. Replaces `shape`, whose material labels are the plan's groups. Faces that are not baked keep
 * all their attributes. */
whittle_status shape_of_source(distributed_mesh *shape, const bake_plan *plan, distributed_mesh *clusters);
