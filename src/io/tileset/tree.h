/* The JSON of a tileset that whittle writes. Its tiles form a quadtree: level 0 has the finest, and the
 * children of tile i are 4i to 4i + 3 of the level below, as far as they exist. */
#pragma once
#include "io/gltf/affine.h"
#include "io/tileset/folder.h"
#include "store/store.h"

/* In the tiles' own frame, with Y up. */
typedef struct tile_summary {
    uint32_t level, index;
    box bounds;   /* around its content, and that of all tiles below it */
    double error; /* its geometricError */
} tile_summary;

static inline uint64_t tile_key(uint32_t level, uint32_t index)
{
    return (uint64_t)level << 32 | index;
}

typedef struct tileset_tree {
    uint32_t top; /* the root's level */
    affine transform;
    const json_t *comments; /* borrowed; or NULL */
    const json_t *images;   /* borrowed; the names of those that tiles share, or NULL */
} tileset_tree;

/* Collective. Writes the tiles and the JSON, and gives the number of tilesets. `tiles` is sealed, and has a
 * bin for each by its key, with its summary and then its GLB; they are consumed. */
uint64_t tree_write(tileset_folder *folder, store *tiles, const tileset_tree *tree);
