/* Cells of space that hold about equally many vertices: the leaves of a k-d tree over a sample. */
#pragma once
#include "mesh/mesh.h"
#include "store/task.h"

/* The two lowest bits of the threshold are its axis: three of space, and the id for spots that space cannot
 * split. Every rank holds the whole tree, so its size counts. */
typedef union cell_split {
    double at;
    uint64_t bits;
} cell_split;

/* Runs of this many cells are subtrees, which the ranks share out. */
enum { CELLS_PER_SUBTREE = 256 };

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

static inline uint32_t cells_subtree_count(const cells *cells)
{
    return (cells_count(cells) + CELLS_PER_SUBTREE - 1) / CELLS_PER_SUBTREE;
}

/* How many cells are made for `wanted`: at least as many, and under twice as many. */
uint32_t cells_rounded(uint64_t wanted);

/* A failure shows in the arena, and the building then only agrees on it. */
void cells_allocate(cells *cells, uint64_t wanted, arena *arena);
/* Collective. It takes several points for each cell, which may be repeated and on any rank. */
whittle_status cells_build(cells *cells, task *task, const vertex *points, size_t count, uint32_t seed);

void cells_locate(const cells *cells, const vertex *vertices, size_t count, uint32_t *found);

/* Where a face belongs, given the owners of its corners. */
static inline uint32_t majority(uint32_t a, uint32_t b, uint32_t c)
{
    return b == c ? b : a;
}
