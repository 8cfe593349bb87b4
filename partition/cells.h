/* Cells of space that hold about equally many vertices: the leaves of a k-d tree over a sample. Every rank
 * has the tree's top. Each subtree below it is built by one rank, and fetched by those that have points in
 * it. */
#pragma once
#include "store/distributed_mesh.h"

/* The two lowest bits of the threshold are its axis: three of space, and the id for spots that space cannot
 * split. A tree of these is complete: the children of i are 2i and 2i + 1. */
typedef union cell_split {
    double at;
    uint64_t bits;
} cell_split;

enum { CELLS_PER_SUBTREE = 256 };

typedef struct subtree {
    cell_split splits[CELLS_PER_SUBTREE];
    uint32_t clusters[CELLS_PER_SUBTREE]; /* of its cells, where a partition has set them */
} subtree;

typedef struct cells {
    double origin[3];
    double axes[3][3]; /* turned by the seed, so that new borders cross old ones, not follow them */
    uint32_t depth;
    cell_split *top;
    subtree *own;         /* this rank's comm_share of them */
    const void **fetched; /* for each subtree; NULL where this rank has no need of it */
    bool *wanted;         /* for each subtree */
    uint32_t fetched_count;
} cells;

static inline uint32_t cells_count(const cells *cells)
{
    return 1u << cells->depth;
}

static inline uint32_t cells_subtree_count(const cells *cells)
{
    return (cells_count(cells) + CELLS_PER_SUBTREE - 1) / CELLS_PER_SUBTREE;
}

static inline uint32_t cells_subtree_size(const cells *cells)
{
    return cells_count(cells) / cells_subtree_count(cells);
}

static inline const subtree *cells_subtree(const cells *cells, size_t index)
{
    return cells->fetched[index];
}

/* For at least `wanted` cells, and under twice as many. A failure shows in the arena. */
void cells_allocate(cells *cells, const comm *comm, uint64_t wanted, arena *arena);
/* A seed for axes near those of space, which give small boxes. They are still some degrees off, so that no
 * split runs along a wall. */
#define CELLS_NEARLY_UPRIGHT UINT32_MAX

/* Collective. It takes several points for each cell, which may be repeated and on any rank. The cells
 * are endless along `unsplit`, a unit vector, unless that is NULL. */
whittle_status cells_build(cells *cells, task *task, const vertex *points, size_t count, uint32_t seed,
                           const double *unsplit);

/* Collective. Fetches to the scratch arena the subtrees that this rank's chunks of `near` reach into, or all
 * of them if that is NULL. Those that it has already are kept. */
whittle_status cells_fetch(cells *cells, task *task, const distributed_mesh *near);

/* The same in steps. The first moves the tables to the scratch arena, so a copy of the cells can fetch
 * for a while. The second asks for a box's subtrees, and gives whether all are here. The third is collective.
 */
void cells_renew_tables(cells *cells, task *task);
bool cells_want(const cells *cells, const box *bounds);
whittle_status cells_fetch_wanted(cells *cells, task *task);

/* The vertices must lie in fetched subtrees. */
void cells_locate(const cells *cells, const vertex *vertices, size_t count, uint32_t *found);

enum { ID_AXIS = 3 };

/* A point along the axes of the splits. */
typedef struct place {
    double along[4];
} place;

static inline place place_of(const cells *cells, const vertex *vertex)
{
    const double x = vertex->position[0] - cells->origin[0], y = vertex->position[1] - cells->origin[1],
                 z = vertex->position[2] - cells->origin[2];
    place place = {.along[ID_AXIS] = (double)(int64_t)vertex_id(vertex)};
    for (int axis = 0; axis < 3; axis++)
        place.along[axis] = cells->axes[axis][0] * x + cells->axes[axis][1] * y + cells->axes[axis][2] * z;
    return place;
}

static inline uint64_t axis_of(cell_split split)
{
    return split.bits % 4;
}
