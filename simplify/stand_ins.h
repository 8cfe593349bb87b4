/* A mesh of a scene that gives way keeps one of its faces, so that its nodes stay as they are. All is
 * collective. */
#pragma once
#include "io/gltf/kept.h"
#include "store/distributed_mesh.h"

/* Replaces `faces` by the first face of each mesh in each chunk. */
whittle_status stand_ins_choose(distributed_mesh *faces, distributed_mesh *mesh, const kept_scene *scene);

/* Gives how many placed triangles the stand-ins of the meshes without faces come to. With `adds`, they are
 * added to `mesh`. */
uint64_t stand_ins_needed(distributed_mesh *faces, distributed_mesh *mesh, const kept_scene *scene,
                          bool adds);
