/* Clusters of whole bodies, for a scene that has no large one; see `cluster_count` in io/gltf/kept.h. Nothing
 * in them is locked, so they serve all rounds, the quota pass and the fit. */
#pragma once
#include "io/gltf/kept.h"
#include "store/distributed_mesh.h"

/* Collective. Replaces the mesh by those clusters. Each goes to the rank that has it in `beside`, unless that
 * is NULL. */
whittle_status scatter_bodies(distributed_mesh *mesh, const kept_scene *scene,
                              const distributed_mesh *beside);
