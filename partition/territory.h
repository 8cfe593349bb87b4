/* A cluster's territory: the cells of space that it owns. Cells that only ids tell apart overlap, so no
 * cluster has those to itself. All tests allow for rounding. */
#pragma once
#include "partition/partition.h"

/* All that lies within `radius` of the convex hull of one corner, or of three. */
typedef struct hull {
    const double (*corners)[3];
    int count;
    double radius;
} hull;

typedef bool territory_visitor(void *context, uint32_t cluster);

/* Visits each cluster whose territory the hull may touch, at least once, until the visitor gives false; and
 * then gives false too. A subtree that is not fetched is visited as NO_INDEX. */
bool visit_territories(const partition *plan, hull hull, territory_visitor *visit, void *context);

/* Starts with its first two fields set, and the rest 0. */
typedef struct territory {
    const partition *plan;
    uint32_t cluster;
    /* Its cell that was last met, which most often holds the next point too; and that cell's bounds. */
    const uint32_t *cell;
    place lower, upper;
} territory;

bool territory_holds(territory *territory, hull hull);

/* Lists the faces of a cluster that may reach out of its territory, and gives their number. */
uint32_t list_straddling_faces(territory *territory, const mesh *mesh, local_index *faces, arena *scratch);

/* Asks for the subtrees that hulls within `radius` of a box may touch; see cells_want. */
void want_territories(const partition *plan, box bounds, double radius);
