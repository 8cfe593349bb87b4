/* What a kept scene passes on: its JSON, and the bytes of animations, skins, metadata and copied primitives.
 */
#pragma once
#include "io/gltf/document.h"

/* On rank 0, once the parts have been read. Takes the parts' arrays out of the document, and gives that to
 * the kept scene. */
void carry_document(gltf *gltf);

/* For the extensions that glTF lists. */
void gltf_unlist_extension(json_t *document, const char *extension);
