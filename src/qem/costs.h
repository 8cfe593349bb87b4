/* Step two of a pass: where each edge's merged point would go, and at what cost. */
#pragma once
#include "qem/qem.h"
#include "qem/quadrics.h"

typedef struct candidates {
    uint32_t count;
    edge *edges;        /* all three have room for LANES more */
    quad *places;       /* the fourth word is the cost */
    cost_level *levels; /* NO_COST_LIMIT where the edge cannot collapse */
} candidates;

/* A float's top bits are its logarithm, near enough. */
enum { LEVEL_SHIFT = 19 };

/* Where to put the merged point. The others are for edges whose best place fails the tests. */
typedef enum placement { PLACE_BEST, PLACE_FIRST_END, PLACE_SECOND_END, PLACE_MIDDLE, PLACEMENTS } placement;

/* Fills in places and levels. An edge with a locked end is placed on that end. */
LANES_DECLARE(void, cost_edges, (const patch *patch, candidates *candidates, placement placement));

/* The quadrics' estimate of the squared distance moved is a candidate's cost over their weight. */
static inline bool estimate_exceeds(const patch *patch, edge edge, quad place, float squared)
{
    const quad a = patch->quadrics[edge.a].diagonal, b = patch->quadrics[edge.b].diagonal;
    return place[3] > squared * (a[0] + a[1] + a[2] + b[0] + b[1] + b[2]);
}

/* Rounds to multiples of `grid`, a power of two. */
LANES_INLINE lanes lanes_snap(lanes value, float grid)
{
    const lanes whole = lanes_of(0x1p23f * grid), size = lanes_abs(value);
    const lanes rounded = lanes_select(size < whole, (size + whole) - whole, size);
    return lanes_select(value < 0, -rounded, rounded);
}

LANES_INLINE lanes3 lanes3_snap(lanes3 point, float grid)
{
    return grid > 0
               ? (lanes3){lanes_snap(point.x, grid), lanes_snap(point.y, grid), lanes_snap(point.z, grid)}
               : point;
}
