/* Cutting the handles that block cheap collapses: around a neck of three edges, whose two ends are capped, or
 * across a strip between two boundaries. A cut never parts a component, and collapses then take its ends
 * away.
 */
#pragma once
#include "qem/collapse.h"

typedef struct cut_counts {
    uint32_t made, deferred;
} cut_counts;

/* The patch is compact and has its fans, and the blocked edges have its numbering. After any cut,
 * the patch must be compacted; one with attributes must then be stored and loaded again, since the
 * two sides of a cut share their values. */
cut_counts cut_handles(patch *patch, const candidates *candidates, const walk *walk, uint32_t blocked_count);
