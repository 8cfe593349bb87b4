/* Compressed glTF. The codecs work on whole blocks, so a rank decodes a block when it first needs it, and
 * moves the result to a scratch file. It holds one block at a time. */
#pragma once
#include "io/gltf/document.h"
#include "io/gltf/draco.h"

#define MAX_DECODED_BLOCK ((uint64_t)4 << 30)

/* With malloc, since a block may be far larger than the arena should grow. NULL on failure. */
void *decoded_allocate(gltf *gltf, size_t size);
/* Appends to the scratch file, and makes `view` those bytes. Both are false on failure. */
bool decoded_keep(gltf *gltf, const void *bytes, size_t size, gltf_view *view);
bool meshopt_decode_view(gltf *gltf, gltf_view *view);

/* The stream that a primitive's extension names, for the caller to close; NULL on failure. */
draco_mesh *draco_load(gltf *gltf, const json_t *extension);
