/* The distances from many points to a surveyed mesh, wherever its clusters are.
 *
 * A probe goes first to the cluster that is likely nearest, and from there to each other one whose box is
 * nearer than the distance found. So the answer is exact however far apart the meshes lie. */
#pragma once
#include "compare/survey.h"

enum { PROBE_BATCH = 8192 };

typedef struct probes {
    const survey *target;
    const partition *askers; /* borrowed; an asker is a number below 2^28, such as a cluster's */
    store *asked, *answers;
} probes;

void probes_open(probes *probes, const survey *target, const partition *askers);
void probes_close(probes *probes);

/* Up to PROBE_BATCH points of one of this rank's askers, which numbers them from `first`. */
void probes_ask(probes *probes, uint32_t asker, uint32_t first, const vertex *points, size_t count);

/* Collective. */
whittle_status probes_answer(probes *probes);

/* The distances of all `count` points of an asker, in the scratch arena. NULL on failure. */
float *probes_read(const probes *probes, uint32_t asker, size_t count);
