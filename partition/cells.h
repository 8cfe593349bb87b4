/* Cells of space that hold about equally many vertices: the leaves of a k-d tree over a sample. */
#pragma once
#include "team/pieces.h"

typedef struct cell_split {
    double at;
    uint64_t axis; /* three of space; the fourth is the id, for spots that space cannot split */
} cell_split;

typedef struct cells {
    double origin[3],
        axes[3][3]; /* turned by the seed, so that new borders cross old ones, not follow them */
    uint32_t depth;
    cell_split *splits; /* a complete tree: the children of i are 2i and 2i + 1 */
} cells;

static inline uint32_t cells_count(const cells *cells)
{
    return 1u << cells->depth;
}

/* Collective; agrees inside. Makes at least `wanted` cells, and under twice as many, in `arena`. */
whittle_status cells_build(cells *cells, piece_set *mesh, uint64_t wanted, uint32_t seed, arena *arena);

void cells_locate(const cells *cells, const vertex *vertices, size_t count, uint32_t *found);

/* Where a face belongs, given the homes of its corners. */
static inline uint32_t majority(uint32_t a, uint32_t b, uint32_t c)
{
    return b == c ? b : a;
}
