/* Compressed glTF. The codecs work on whole blocks, so a rank decodes a block when it first needs it, and
 * moves the result to a scratch file. It holds one block at a time. */
#pragma once
#include "io/gltf/draco.h"
#include "io/gltf/primitive.h"

#define MAX_DECODED_BLOCK ((uint64_t)4 << 30)

/* All are false on failure. */
bool meshopt_decode_view(gltf *gltf, gltf_view *view);
/* Readies a primitive for draco_decode, and refuses counts that its stream could not hold. */
bool draco_check(gltf *gltf, primitive *primitive);
bool draco_decode(gltf *gltf, primitive *primitive);

/* The stream that a primitive's extension names, for the caller to close; NULL on failure. */
draco_mesh *draco_load(gltf *gltf, const json_t *extension);
