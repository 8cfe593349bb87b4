/* Step two of a pass: where each edge's merged point would go, and at what cost. */
#pragma once
#include "qem/patch.h"

typedef struct candidates {
    uint32_t count, capacity;
    edge *edges;        /* all three have room for WIDEST_SIMD more */
    float4 *places;     /* the fourth word is the cost */
    cost_level *levels; /* NO_COST_LIMIT where the edge cannot collapse */
} candidates;

/* A float's top bits are its logarithm, near enough. */
enum { LEVEL_SHIFT = 19 };

/* Fills in places and levels. An edge with a locked end is placed on that end. */
SIMD_DECLARE_WIDE(void, cost_edges, (const patch *patch, candidates *candidates));

/* Other places for the merged point of one edge, for when the best fails: its ends, and points between, all
 * moved by `offset`. */
enum { ALTERNATIVES = 7 };
SIMD_DECLARE(void, cost_alternatives,
             (const patch *patch, edge edge, float4 best, float4 offset, float4 places[SIMD_WIDTH]));

/* Places that are drawn, more or less firmly, toward the middle of the faces around an edge, where those have
 * the best shapes. With equal ends they are for one point. */
SIMD_DECLARE(void, cost_centred_places, (const patch *patch, edge edge, float4 places[SIMD_WIDTH]));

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
static inline bool estimate_exceeds(const patch *patch, edge edge, float4 place, float squared)
{
    const float4 a = patch->quadrics[edge.a].diagonal, b = patch->quadrics[edge.b].diagonal;
    return place[3] > squared * (a[0] + a[1] + a[2] + b[0] + b[1] + b[2]);
}

/* Rounds to multiples of `grid`, a power of two. */
SIMD_INLINE simd simd_snap(simd value, float grid)
{
    const simd whole = simd_of(0x1p23f * grid), size = simd_abs(value);
    const simd rounded = simd_select(size < whole, (size + whole) - whole, size);
    return simd_select(value < 0, -rounded, rounded);
}

SIMD_INLINE simd3 simd3_snap(simd3 point, float grid)
{
    return grid > 0 ? (simd3){simd_snap(point.x, grid), simd_snap(point.y, grid), simd_snap(point.z, grid)}
                    : point;
}
