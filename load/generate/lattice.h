/* The connectivity of a generated mesh: the squares on the six sides of a box, or on one open sheet.
 *
 * Every vertex and face has a number that follows from its place, so any rank can make any tile alone.
 * The numbers run tile by tile, which keeps neighbours close in the file, as a scanner's octree does. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { TILE_SIDE = 104 }; /* in squares */

typedef struct lattice {
    bool closed;
    int32_t size[3]; /* squares along each axis; an open sheet has none along the third */
    uint64_t vertex_count, face_count, tile_count;
} lattice;

/* Its points are (u, v) for u up to `width` and v up to `height`, both included. */
typedef struct tile {
    int side;
    int32_t left, bottom, width, height;
    uint64_t first_face; /* two for each square follow, row by row */
} tile;

/* The lattice of nearly square proportions whose face count is nearest to `triangles`. */
lattice lattice_fit(bool closed, uint64_t triangles);
tile lattice_tile(const lattice *lattice, uint64_t index);

/* Gives the point's place in the box, and returns its vertex number. */
uint64_t lattice_point(const lattice *lattice, const tile *tile, int32_t u, int32_t v, int32_t place[3]);

/* Each vertex is owned by one tile. The numbers that a tile owns mostly follow each other, row by row. */
bool lattice_owns(const lattice *lattice, const tile *tile, int32_t u, int32_t v);
