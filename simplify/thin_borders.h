/* Thinning a scene's pinned borders, alike on all sides that meet, where they would hold too much of the
 * target. */
#pragma once
#include "io/gltf/kept.h"
#include "store/distributed_mesh.h"

/* Collective. */
whittle_status thin_borders(distributed_mesh *mesh, const kept_scene *scene, uint64_t target);
