/* Step two of a pass: where each edge's merged point would go, and at what cost. */
#pragma once
#include "qem/qem.h"
#include "qem/quadrics.h"

typedef struct candidates {
    uint32_t count, capacity;
    edge *edges;        /* all three have room for LANES more */
    quad *places;       /* the fourth word is the cost */
    cost_level *levels; /* NO_COST_LIMIT where the edge cannot collapse */
} candidates;

/* A float's top bits are its logarithm, near enough. */
enum { LEVEL_SHIFT = 19 };

/* Fills in places and levels. An edge with a locked end is placed on that end. */
LANES_DECLARE(void, cost_edges, (const patch *patch, candidates *candidates));

/* Other places for the merged point of one edge, for when the best fails: its ends, and points between, all
 * moved by `offset`. */
enum { ALTERNATIVES = 7 };
LANES_DECLARE(void, cost_alternatives,
              (const patch *patch, edge edge, quad best, quad offset, quad places[LANES]));

static inline int level_offset(const patch *patch)
{
    enum { FLOAT_BIAS = 127 };
    return COST_LEVELS / 2 - LEVELS_PER_DOUBLING * (FLOAT_BIAS + 6 * patch->exponent);
}

static inline cost_level clamp_level(cost_level level)
{
    return level < 0 ? 0 : level < NO_COST_LIMIT ? level : NO_COST_LIMIT - 1;
}

/* The cost is not negative. */
static inline cost_level cost_to_level(const patch *patch, float cost)
{
    const cost_level bits = (cost_level)((attribute_word){.real = cost}.label >> LEVEL_SHIFT);
    return cost < INFINITY ? clamp_level(bits + level_offset(patch)) : NO_COST_LIMIT;
}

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
