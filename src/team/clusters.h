/* Reading back the clusters that a partition has scattered. */
#pragma once
#include "mesh/join.h"
#include "team/store.h"

/* Joins the fragments in a bin. Every point that another cluster has faces at is locked; all the faces of
 * any other point are here. The cluster may have no faces. False on failure. */
static inline bool cluster_read(store *clusters, uint64_t bin, const layout *layout, store_access access,
                                arena *arena, mesh *cluster)
{
    return mesh_join(cluster, layout, store_read(clusters, bin, access, arena), true, arena);
}
