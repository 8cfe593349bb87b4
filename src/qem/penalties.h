/* Remembers the edges that turned out to cost more than their quadrics say, so that later passes rank them
 * truly. An edge with the same place and cost has the same faces around it, and would fare the same. */
#pragma once
#include "qem/costs.h"

/* The penalty of an edge that cannot collapse. */
enum { PENALTY_REFUSED = COST_LEVELS - 1 };

/* An entry is a hash over a penalty, or 0. */
typedef struct penalty_table {
    uint32_t *entries, mask;
    bool is_used; /* else the entries are unset */
} penalty_table;

/* The level at which a small component can go, or 0. An isolated one is worth a few faces for its distance
 * alone. But many such would take the whole target, so where they hold over a tenth of the edges, only their
 * area counts. */
typedef struct component_cost {
    int16_t alone, among_many;
} component_cost;

static inline bool are_many(uint32_t of_components, uint32_t of_all)
{
    return of_components > of_all / 10;
}

/* A pass reads one table and fills the other, which drops the edges whose faces have changed. */
typedef struct penalties {
    penalty_table known, next;  /* their entries are NULL where nothing is remembered */
    component_cost *components; /* for each vertex of the mesh, so read through `sources` */
    bool has_many_components;   /* see component_cost */
} penalties;

static inline cost_level component_level(const penalties *penalties, component_cost cost)
{
    return penalties->has_many_components ? cost.among_many : cost.alone;
}

void penalties_open(penalties *penalties, uint32_t most_faces, arena *arena);
/* `faces` is at most that. */
void penalties_begin_pass(penalties *penalties, uint32_t faces);

/* `place` has the cost in its fourth word. A penalty is a number of levels. */
void penalise(penalties *penalties, patch *patch, edge edge, float4 place, cost_level penalty);
cost_level penalty_of(const penalties *penalties, float4 place);

/* Raises the candidates' levels, and gives the number that are refused. Those get another try if `retry`. */
uint32_t apply_penalties(penalties *penalties, const patch *patch, candidates *candidates, bool retry);
