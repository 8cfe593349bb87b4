/* Dropping the smallest components, so that dust cannot block the target.
 *
 * Only components that lie within one cluster are seen. Those across a border show once it has moved. */
#pragma once
#include "qem/qem.h"
#include "team/clusters.h"

typedef struct dust_rule {
    uint64_t target;
    /* Collapses have run out, so components go until the target is met. Otherwise they go only while they
     * would take over a tenth of the target, and only those that cover less than their triangles' share. */
    bool stalled;
    bool hasty;         /* the mesh is still large, so only dust that is a fair part of it is worth a pass */
    double diagonal;    /* of the mesh's bounds */
    double error_limit; /* if not 0, a component goes only where the measured error stays within this */
    const qem_options *kernel; /* a component stays if these lock any of its vertices */
} dust_rule;

/* Collective; agrees inside. Updates the clusters, and gives the number of components dropped. */
uint64_t drop_dust(cluster_set *clusters, const dust_rule *rule);
