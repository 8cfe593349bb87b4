/* Building all the tiles of a mesh, level by level from the finest, and writing them. */
#pragma once
#include "hierarchy/tiles/quadtree.h"
#include "hierarchy/tiles/tile.h"
#include "io/gltf/affine.h"
#include <whittle/tiles.h>

/* A k-d tree has at most 26 splits. */
enum { MOST_TILE_LEVELS = 14 };

/* What a checkpoint keeps. */
typedef struct tiles_state {
    uint32_t levels; /* that are done */
    bool has_damage; /* see bake/baker.h */
    double step, rounded_by, root_distance;
    uint64_t root_triangles;
    tile_counts counts;
    saved_step saved[MOST_TILE_LEVELS];
} tiles_state;

/* Starts as all zeroes but for the first three, and must not be moved. */
typedef struct tiles_builder {
    task *task;
    const whittle_files *files;
    const whittle_tiles_options *options;
    tiles_state state;
    quadtree tree;
    baker baker;
    tile_materials materials;
    store *tiles;
} tiles_builder;

/* Collective. Consumes the mesh, which is in the tiles' frame. It goes on from the state. */
whittle_status tiles_build(tiles_builder *builder, distributed_mesh *mesh, const extras *extras);

/* Collective. Fills in the report's counts. `root` is from frame_place. */
whittle_status tiles_write(tiles_builder *builder, const affine *root, const extras *extras,
                           whittle_tiles_report *report);

/* After any failure too. */
void tiles_close(tiles_builder *builder);
