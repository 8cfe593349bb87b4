/* A generated scan. How many faces a tile has is known only once it is made, so the ranks first count them
 * all; after that any rank can make any tile alone, with its vertices numbered as in the whole mesh. */
#pragma once
#include "load/generate/scan_tile.h"
#include "store/progress.h"

enum { LEAST_SCAN_TRIANGLES = 500 };

typedef struct scan {
    floor_plan plan;
    uint64_t seed;
    uint64_t vertex_count, face_count;
    uint64_t splits;           /* of faces, to make up the count */
    struct tile_record *tiles; /* for each tile, and one past the last */
} scan;

/* Where a tile's faces, and the vertices that it owns, begin. The next tile's tells where they end. */
typedef struct tile_start {
    uint64_t vertex, face;
} tile_start;

/* Collective. Plans `triangles` or one fewer. Its table stays in the task's scratch. */
whittle_status scan_plan(scan *scan, task *task, uint64_t triangles, uint64_t seed);

/* `index` may be the count of tiles. */
tile_start scan_tile_start(const scan *scan, uint64_t index);

/* Positions are in metres, and ids are the vertices' numbers. False on failure. */
bool scan_make_tile(const scan *scan, uint64_t index, const layout *layout, arena *arena, scan_tile *tile);
