/* The materials of a hierarchy whose textures are baked. Their numbers are the plan's groups. */
#pragma once
#include "bake/materials.h"

/* Replaces the materials by those. The baked have no textures, so only the images of the others stay. */
void keep_unbaked_materials(extras *extras, const bake_plan *plan);

/* Adds to asset 0 what the maps are, and how the baked materials use them. */
void describe_baking(json_t *description, const bake_plan *plan);
