/* From a mesh to a patch, and back. */
#pragma once
#include "qem/patch.h"

/* Builds the fans too. False when `arena` has failed. */
bool patch_load(patch *patch, const mesh *mesh, const qem_options *options, bool index_spokes, arena *arena);
/* Writes the patch over the mesh that it was loaded from. It must be compact. */
bool patch_store(const patch *patch, mesh *mesh, arena *scratch);
