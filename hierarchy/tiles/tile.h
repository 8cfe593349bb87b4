/* Making one tile: from the input, or from its children. */
#pragma once
#include "hierarchy/tiles/materials.h"

/* A unit's sums. Its `largest` is, among the finest tiles, how far rounding has moved a point, and above them
 * the tile's distance from the input. */
typedef struct tile_counts {
    uint64_t tiles, triangles, texels;
    uint64_t changed_tiles, capped_tiles, lost_values;
} tile_counts;

typedef struct tile_maker {
    const whittle_files *files;
    const tile_materials *materials;
    const baker *baker; /* NULL if nothing is baked */
    uint32_t tile_triangles;
    uint32_t level;
    bool is_root;
    double step; /* of the grid that doubles are rounded to; 0 for floats, which stay as they are */
} tile_maker;

/* For a cluster that quadtree_scatter has made. The result is the tile's shape, and its payload all else that
 * its parent needs. The map's records get the tile as tree_write takes it. */
void make_tile(work_unit *unit, void *context); /* a tile_maker */
