/* What every rank knows of every cluster: where it lies, and how large it is. */
#pragma once
#include "store/distributed_mesh.h"

typedef struct cluster_outline {
    box bounds;         /* empty for a cluster without faces */
    double landmark[3]; /* a point of its surface */
    double area, volume;
    uint64_t cluster;
} cluster_outline;

/* The mesh has faces. Volume is taken from `apex`. */
cluster_outline outline_of(const mesh *mesh, uint64_t cluster, const double apex[3]);

/* Collective. Fills `all`, by cluster, from each rank's `own`. */
void outlines_gather(task *task, const cluster_outline *own, size_t count, cluster_outline *all,
                     uint32_t cluster_count);
