/* Filling small atlases: the finest from the input's images, and the others from finer atlases. Every call is
 * local, and false when the task has failed. */
#pragma once
#include "bake/textured_mesh.h"

/* For a unit of the clusters that baker_fetch was given, once. Gives its faces, in their order, as a shape to
 * simplify and with a finished atlas as fine as the input's images. Both are in the unit's scratch. */
bool bake_cluster(const baker *baker, const work_unit *unit, mesh *shape, textured_mesh *textured);

/* Gives `shape` a finished atlas in which its faces cover about `texels`. Each shows the nearest place of the
 * `finer` meshes that faces its way. */
bool bake_from_finer(const baker *baker, const mesh *shape, double texels, const textured_mesh *finer,
                     size_t count, textured_mesh *textured, arena *arena);
