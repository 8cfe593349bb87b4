/* Reading back the clusters that a partition has scattered. */
#pragma once
#include "mesh/join.h"
#include "store/store.h"

/* Joins the submeshes in a bin. Every point that another cluster has faces at is locked; all the faces of
 * any other point are here. The cluster may have no faces. False on failure. */
static inline bool cluster_read(store *clusters, uint64_t bin, const layout *layout, store_access access,
                                arena *arena, mesh *cluster)
{
    return mesh_join(cluster, layout, store_read(clusters, bin, access, arena), true, arena);
}

/* A whole mesh as scattered clusters. */
typedef struct cluster_set {
    task *task;
    const layout *layout; /* borrowed */
    store *bins;          /* numbered below `count` */
    uint32_t count;
    uint64_t triangles;
} cluster_set;

/* A few evenly spaced clusters stand for all in estimates. */
static inline bool cluster_is_sampled(const cluster_set *clusters, uint64_t bin)
{
    const uint64_t samples = 6 + clusters->count / 32;
    return (bin * samples + clusters->count / 2) % clusters->count < samples;
}

/* The order of the chunk that a cluster becomes. */
static inline uint64_t cluster_order(uint64_t bin)
{
    return bin << 32;
}
