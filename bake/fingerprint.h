/* What a checkpoint of baked levels depends on, beside the mesh. */
#pragma once
#include "io/extras.h"
#include <whittle/files.h>

/* Collective. A hash of the materials, the images' bytes and the format of the atlases. */
uint64_t images_fingerprint(task *task, const extras *extras, whittle_image_format format);
