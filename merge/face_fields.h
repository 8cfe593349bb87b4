/* Real values of faces, across a change of the mesh. They stay beside the input's shape while the mesh is
 * simplified, so they make no seams. All calls are collective, and do nothing without such fields. */
#pragma once
#include "store/distributed_mesh.h"

/* Moves the face fields of `mesh` to a copy of its shape. The caller closes `source`, which starts as all
 * zeroes. */
whittle_status face_fields_take(distributed_mesh *source, distributed_mesh *mesh);

/* Gives each face of `result` the mean, by area, of the part of `source` that is nearest to it. NaN is no
 * value, and does not count. Of the ids that face_ids.h has detached, it gets the largest face's. The faces
 * get new chunks. */
whittle_status face_fields_average(distributed_mesh *result, distributed_mesh *source);

/* Drops them, with a warning that `path` cannot hold them. */
void face_fields_omit(distributed_mesh *mesh, const char *path);
