/* A tree of boxes over a sample of points, for finding those near a part of a mesh. */
#pragma once
#include "mesh/arena.h"
#include "mesh/box.h"
#include <stdint.h>

typedef struct surface_point {
    double position[3];
} surface_point;

/* Puts neighbours mostly in a row, in an order that does not depend on the old one. */
void order_points(surface_point *points, size_t count, arena *scratch);

/* The children of node i are 2i and 2i + 1, and have half of its points each. */
typedef struct point_tree {
    const surface_point *points;
    size_t count, leaves;
    struct point_node *nodes;
    const double *reaches; /* for each point, or NULL */
    uint32_t *listed_by;   /* for each point, the last search that found it */
    uint32_t search;
} point_tree;

/* The points are in order. Both arrays are borrowed. False when `arena` has failed. */
bool point_tree_build(point_tree *tree, const surface_point *points, const double *reaches, size_t count,
                      arena *arena);

/* Without reaches, a search finds the points within `margin` of its boxes. With them, it finds those whose
 * reach is above the margin, and that are within their reach. */
typedef struct point_search {
    point_tree *tree;
    double margin;
    uint32_t *found; /* each once; it has room for all */
    size_t count;
} point_search;

/* Ends the tree's last search. */
point_search point_search_begin(point_tree *tree, double margin, uint32_t *found);

/* Adds to what has been found. If it gives false, no point is near the box. */
bool find_points_near(point_search *search, const box *bounds);
