/* Writing OGC 3D Tiles 1.1. */
#ifndef WHITTLE_TILES_H
#define WHITTLE_TILES_H

#include "files.h"
#include "job.h"
#include "simplify.h"

enum { WHITTLE_LEAST_TILE_TRIANGLES = 256, WHITTLE_MOST_TILE_TRIANGLES = 262144 };

/* Start from whittle_tiles_defaults. With neither `crs` nor `has_origin`, the tileset stays local. */
typedef struct whittle_tiles_options {
    const char *crs; /* of the input: "EPSG:N", or "EPSG:N+M" with a vertical one; or NULL */
    bool has_origin;
    /* Where the input's (0, 0, 0) lies on WGS 84: latitude and longitude in degrees, and metres above the
     * ellipsoid. X then points east and Y north. */
    double origin[3];
    uint32_t tile_triangles;   /* about the most in one of the finest tiles */
    whittle_textures textures; /* unasked, a scan's photographs are baked, and vertex colours stay */
    uint64_t version, reserved[16];
} whittle_tiles_options;

enum { WHITTLE_OPERATION_NAME_SIZE = 256 };

/* Lengths are in metres. */
typedef struct whittle_tiles_report {
    whittle_outcome outcome;
    uint64_t input_triangles, stored_triangles, root_triangles, tiles, tilesets, baked_texels, bytes;
    uint64_t changed_tiles; /* in which a hole closed, a handle was cut or a component went */
    uint32_t levels;
    bool is_on_earth;
    double center[3];     /* if so, the latitude, longitude and height of the tiles' own origin */
    double root_distance; /* a bound on the distance between the root tile and the input */
    double rounded_by;    /* the farthest that a point of the finest tiles has moved */
    /* With `crs`: PROJ's name for the transformation, and its accuracy, or -1 where none is known. */
    char operation[WHITTLE_OPERATION_NAME_SIZE];
    double accuracy;
    uint64_t reserved[16];
} whittle_tiles_report;

WHITTLE_API whittle_tiles_options whittle_tiles_defaults(void);

/* Writes the one mesh that `files` reads as a tileset, in the folder that is its output. That must be new,
 * empty, or hold nothing but an older tileset of whittle's. An unknown `up` is Y for glTF inputs, and else Z.
 * Collective. A failure leaves an older tileset untouched. */
WHITTLE_API whittle_status whittle_tiles_files(const whittle_job *job, const whittle_files *files,
                                               const whittle_tiles_options *options,
                                               whittle_tiles_report *report);

#endif
