/* The files that a 3D Tiles tileset names. OGC 22-025r4, "3D Tiles Specification 1.1". */
#pragma once
#include "io/tileset/place.h"
#include "mesh/error.h"

#define TILESET_NAME "tileset.json"

typedef struct tileset_walk {
    /* Called for each content, in the order of the tree. It may record a failure. */
    void (*visit)(void *context, const char *path, const tile_place *place);
    void *context;
    error_info *error;
    /* In place of the finest contents: those of every tile, the external tilesets themselves, and the
     * images that whittle's tiles share. */
    bool visits_all;
    bool has_metadata; /* the walk sets these two */
    bool is_whittles;  /* by what the first file says of itself */
} tileset_walk;

/* Local. The finest contents are those that a client shows once nothing is left to refine. False on failure.
 */
bool tileset_visit(tileset_walk *walk, const char *path);
