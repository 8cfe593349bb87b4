/* Writing a kept scene, whose chunks each hold faces of one part, in the frame of its mesh. */
#pragma once
#include "io/extras.h"
#include "io/output.h"
#include "store/distributed_mesh.h"

/* Collective. `binary` is `main` for GLB. */
void kept_write(output *main, output *binary, distributed_mesh *mesh, const extras *extras);
