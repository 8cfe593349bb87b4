/* A cluster whose open borders are being joined.
 *
 * Vertices keep the positions that they came with, and only the places of their points move. So turns and
 * distances are always judged against the surface as it was. */
#pragma once
#include "mesh/adjacency.h"
#include "simplify/cracks/rule.h"

/* A point with more faces than this is left as it is. */
enum { MOST_SECTORS = 256 };

typedef struct boundary {
    mesh mesh; /* in the marked layout, with room for `spare_splits` more faces and vertices */
    const crack_rule *rule;
    double reach; /* the rule's, for this cluster and round */
    uint32_t spare_splits;
    local_index *point_of;                /* for each vertex, the one that stands for its point */
    double (*places)[3];                  /* for each point, where it now is */
    bool *joined;                         /* for each point */
    uint32_t *first_corner, *next_corner; /* each point's corners, as a list */
    uint64_t joins;
    int64_t *effort_left; /* in pairs of corners or sides looked at */
} boundary;

/* One of the two things that a join brings together: a point, or a place along an open side. */
typedef struct target {
    local_index point; /* NO_INDEX for a side */
    uint32_t side;
    double along; /* strictly between 0 and 1 */
} target;

static inline target point_target(local_index point)
{
    return (target){.point = point};
}

static inline target side_target(uint32_t side, double along)
{
    return (target){NO_INDEX, side, along};
}

static inline size_t side_before(size_t side)
{
    return side_end(side_end(side));
}

static inline bool is_among(const uint32_t *items, uint32_t count, uint32_t item)
{
    for (uint32_t i = 0; i < count; i++)
        if (items[i] == item)
            return true;
    return false;
}

static inline local_index corner_point(const boundary *boundary, size_t corner)
{
    return boundary->point_of[boundary->mesh.corners[corner]];
}

/* Whether all the point's faces are in this cluster. */
static inline bool point_is_free(const boundary *boundary, local_index point)
{
    return !(boundary->mesh.vertices[point].tag & VERTEX_LOCKED) &&
           !mark_is_finished(*mark_of(&boundary->mesh, point));
}

/* Gives the number of the point's corners; 0 when there are too many. */
uint32_t boundary_corners(const boundary *boundary, local_index point, uint32_t corners[MOST_SECTORS]);

/* A side from one point to another; NO_INDEX when the cluster has none. */
uint32_t boundary_find_side(const boundary *boundary, local_index from, local_index to);

typedef struct open_sides {
    uint32_t leaving[MOST_SECTORS], arriving[MOST_SECTORS];
    uint32_t leaving_count, arriving_count;
} open_sides;

/* False when the point is not free, or has none. */
bool boundary_open_sides(const boundary *boundary, local_index point, open_sides *sides);

/* Joins a point to a target, unless they are too far apart or that would damage the mesh. Gives the point
 * that they became, or NO_INDEX. */
local_index boundary_join(boundary *boundary, local_index point, target other);

/* Chooses joins and makes them. `points` lists those on open borders. Failures are left in the arena's error.
 */
void zip_cracks(boundary *boundary, const local_index *points, uint32_t count, arena *scratch);
