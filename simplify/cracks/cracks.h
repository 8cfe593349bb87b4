/* Closing cracks: joining open borders that face each other across a small gap. */
#pragma once
#include "measure/surroundings.h"
#include "simplify/cracks/rule.h"

typedef struct closed_cluster {
    mesh pending;  /* marked: the faces at open or locked points, which need another round */
    mesh finished; /* plain: all others. Its error is its largest drift. */
    uint64_t joins;
    bool is_tangled;  /* joining was given up, and further rounds are not worth their time */
    bool was_cramped; /* a larger `edge_reach` would have reached further */
} closed_cluster;

/* Joins what can be joined within a cluster of either layout. In the `last` round nothing is joined, and all
 * faces are finished. Unless `around` is NULL, no faces come to cross: joins that would make them are undone
 * by locks in the cluster, and all faces stay pending, since they may be in the way of later joins. False
 * when `arena` has failed. */
bool close_cracks(mesh *cluster, const crack_rule *rule, const surroundings *around, bool last, arena *arena,
                  closed_cluster *closed);
