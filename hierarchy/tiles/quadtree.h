/* Which tile each point of space belongs to. The finest tiles are the cells of a k-d tree, and each level up
 * leaves out two of its splits. */
#pragma once
#include "bake/source.h"
#include <whittle/tiles.h>

/* It lives in the scratch arena. */
typedef struct quadtree {
    cells cells;  /* all zeroes for one tile */
    uint32_t top; /* the root's level */
} quadtree;

/* Collective. `catalog` has the images that may be baked, or is NULL. */
whittle_status quadtree_plan(quadtree *tree, distributed_mesh *mesh, const whittle_tiles_options *options,
                             const image_catalog *catalog);

/* Collective. Makes the mesh's clusters the tiles of `level`, with their borders locked. Above the finest,
 * the chunks are the tiles of the level below; each goes whole to its parent, with its payload. */
whittle_status quadtree_scatter(const quadtree *tree, uint32_t level, distributed_mesh *mesh);
