/* Where a tileset puts the content of one tile. */
#pragma once
#include "io/gltf/affine.h"

/* All zeroes for a file that is in no tileset. */
typedef struct tile_place {
    affine to_tileset; /* the transforms of the tile and its ancestors */
    int up;            /* the content's axis that becomes Z: 1 for X, 2 for Y, 3 for Z */
} tile_place;

enum { CONTENT_X_UP = 1, CONTENT_Y_UP, CONTENT_Z_UP };

/* From the content's frame to the tile's. */
static inline affine turn_to_z_up(int up)
{
    static const affine turns[] = {[CONTENT_X_UP] = {{{0, 0, -1, 0}, {0, 1, 0, 0}, {1, 0, 0, 0}}},
                                   [CONTENT_Y_UP] = {{{1, 0, 0, 0}, {0, 0, -1, 0}, {0, 1, 0, 0}}},
                                   [CONTENT_Z_UP] = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}}};
    return turns[up];
}
