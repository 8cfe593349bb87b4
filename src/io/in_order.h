/* Offsets for things that are spread over the ranks but form one sequence. */
#pragma once
#include "mesh/sort.h"
#include "team/team.h"

/* Collective; agrees inside. Replaces each item's value by the sum of the values with lower keys on all
 * ranks, and returns the sum of all. Keys are unique. Every rank sees all items: give one for each piece or
 * chunk, never for each face. */
uint64_t sum_in_order(team *team, keyed *items, size_t count);
