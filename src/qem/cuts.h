/* Cutting the handles that block cheap collapses: around a neck of three edges, whose two ends are capped, or
 * across a strip between two boundaries. A cut never parts a component, and collapses then take its ends
 * away.
 */
#pragma once
#include "qem/collapse.h"

/* Gives the number of cuts. The patch is compact and has its fans, and the blocked edges have its numbering.
 * After any cut, the patch must be compacted; one with attributes must then be stored and loaded again, since
 * the two sides of a cut share their values. */
uint32_t cut_handles(patch *patch, const candidates *candidates, const walk *walk, walk_counts *counts);
