/* Readying a kept glTF scene for the kernel. Everything here is collective. */
#pragma once
#include "io/gltf/kept.h"
#include "store/distributed_mesh.h"

/* Sets the bounds of the meshes, and of all their placements. */
whittle_status scene_measure(kept_scene *scene, distributed_mesh *mesh);

/* Finds the open borders that meet in the scene. Meshes that are placed once, and deform alike, are welded
 * there, and become one body. Elsewhere both sides are pinned. */
whittle_status scene_join_borders(kept_scene *scene, distributed_mesh *mesh);

/* Makes one body of all meshes that are placed once, so that cracks between them can be found. Local. */
void scene_keep_together(kept_scene *scene);

/* Moves the bodies apart, by their own size and `clearance` more. Then no search for the nearest face finds
 * another body: not in the fit, in an error bound or in baking. Also groups them into clusters, if all are
 * small. */
whittle_status scene_spread(kept_scene *scene, distributed_mesh *mesh, double clearance);
