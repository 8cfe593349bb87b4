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

/* The steps of those two, for callers that fill an atlas a part at a time. Both sources live in the task's
 * scratch arena, and are NULL after a failure. */

typedef struct input_source input_source;

input_source *input_source_open(const baker *baker, const work_unit *unit);
/* How many texels the input has on one of the unit's faces, or needs for its vertex colours. */
float input_texels(const input_source *source, size_t face);
/* Fills all faces. `originals` has the unit's face for each, whose corners are in the same order. */
bool fill_from_input(textured_mesh *textured, const input_source *source, const local_index *originals);

typedef struct finer_source finer_source;

/* It borrows the meshes' images. */
finer_source *finer_source_open(const baker *baker, const textured_mesh *finer, size_t count);
bool fill_from_finer(textured_mesh *textured, const finer_source *source, const local_index *faces,
                     size_t count);
