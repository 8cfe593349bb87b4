/* Choosing the edges that a pass looks at, and their order. */
#pragma once
#include "qem/costs.h"

/* Every edge that has an unlocked end. Any beyond the capacity wait for a later pass. */
void list_all_edges(const patch *patch, candidates *candidates);

/* Thins the faces' flattest edges to unlocked ones that share no point. */
void match_edges(const patch *patch, const flattest_edges *flattest, candidates *candidates, uint8_t *taken);

/* Edges at seams take several times as long to cost, and would slow every eight that held one. */
void put_seams_last(const patch *patch, candidates *candidates);

/* Both list the candidates that are cheaper than `limit`, and count them. Sorting gives at least the
 * `wanted` cheapest, in order of cost. */
uint32_t filter_candidates(const candidates *candidates, cost_level limit, uint32_t *order);
uint32_t sort_candidates(const candidates *candidates, cost_level limit, uint32_t wanted, uint32_t *order);
