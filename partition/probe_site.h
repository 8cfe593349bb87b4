/* Making a mesh ready for probes, where nothing else is wanted of its clusters. */
#pragma once
#include "partition/probes.h"

typedef struct probe_site {
    partition plan;
    distributed_mesh shapes; /* the clusters without attributes; a first vertex's label is its cluster */
    outlines outlines;
    partition askers; /* rank r numbers its own from r << node_shift */
} probe_site;

/* Collective. Scatters `mesh` in place, and keeps the tables in the task's scratch arena. The caller closes
 * `shapes`, after a failure too. */
whittle_status probe_site_open(probe_site *site, distributed_mesh *mesh);

static inline probe_target site_as_target(const probe_site *site)
{
    return (probe_target){&site->plan, &site->shapes, &site->outlines};
}
