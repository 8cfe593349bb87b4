/* The frame that tiles are made in. It has glTF's axes, with Y up, and lies near enough to the mesh for
 * floats. */
#pragma once
#include "hierarchy/tiles/crs.h"
#include "io/gltf/affine.h"
#include "store/distributed_mesh.h"

/* Collective. Refuses options that contradict each other, and a coordinate system that cannot be used. */
whittle_status frame_check(task *task, const whittle_files *files, const whittle_tiles_options *options);

/* Collective. Moves the mesh into the frame, and fills in the report's figures on its place. `root` leads
 * from there, once turned to Z up, to the tileset's coordinates. */
whittle_status frame_place(affine *root, distributed_mesh *mesh, const whittle_files *files,
                           const whittle_tiles_options *options, whittle_tiles_report *report);
