/* All of a glTF output but its primitives' bytes: the JSON, GLB's headers and the images. */
#pragma once
#include "io/gltf/describe.h"

void glb_refuse_size(task *task, const char *path, uint64_t size);

/* Collective. `binary` is `main` for GLB. Completes `contents`, and sets where the buffer starts in `binary`.
 */
whittle_status write_container(output *main, output *binary, gltf_contents *contents, const extras *extras,
                               uint64_t *start);
