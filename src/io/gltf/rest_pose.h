/* Morphed and skinned vertices as a viewer shows them while no animation plays. */
#pragma once
#include "io/gltf/scene.h"

/* Both take from the arena, and are false on failure. */

/* A slice of a stream, with its morph targets added at their default weights. */
bool read_morphed(gltf *gltf, const slice *slice, const vertex_stream *stream, float *values);
/* Sets `*matrices` to one for each vertex, which replaces the node's; to NULL if the slice has no skin. */
bool blend_joints(gltf *gltf, const slice *slice, affine **matrices);
