/* The parts of a glTF document that one mesh has no place for. */
#pragma once
#include "io/gltf/document.h"

/* Adds them to the source's omissions, and takes references to them off the materials. */
void gltf_omit_unread(gltf *gltf);
