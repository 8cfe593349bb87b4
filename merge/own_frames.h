/* Taking a kept scene back from where it was simplified. Both are collective. */
#pragma once
#include "io/extras.h"
#include "io/output.h"
#include "merge/quantize.h"

/* Replaces `shape` by the positions alone, where the scene has them. `scene` is NULL for any other mesh. */
whittle_status copy_shape(distributed_mesh *shape, distributed_mesh *mesh, const struct kept_scene *scene);

/* Takes each mesh to its own frame, and sets what the output needs to know of the scene, in the scratch
 * arena. `rounding` is as for quantize_positions, and NULL for an output that is not compressed. */
whittle_status return_to_own_frames(output *output, distributed_mesh *mesh, const extras *extras,
                                    rounding *rounding);
