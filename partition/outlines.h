/* Where the clusters lie, and how large they are. A region is a run of about as many clusters as there are
 * regions. Every rank has an outline of each region, and those of the clusters in the regions that it needs.
 */
#pragma once
#include "store/distributed_mesh.h"

typedef struct cluster_outline {
    box bounds;         /* empty for a cluster without faces */
    double landmark[3]; /* a point of its surface */
    double area, volume;
    uint64_t cluster; /* of the landmark */
} cluster_outline;

/* The mesh has faces. Volume is taken from `apex`. */
cluster_outline outline_of(const mesh *mesh, uint64_t cluster, const double apex[3]);

typedef struct outlines {
    uint32_t region_count, region_size;
    const cluster_outline *regions;
    const void **members; /* for each region, `region_size` outlines; NULL until they are fetched */
    bool *wanted;         /* for each region */
} outlines;

/* Collective. From each rank's `own`, whose surroundings it fetches. The tables are in the scratch arena. */
whittle_status outlines_gather(outlines *all, task *task, const cluster_outline *own, size_t count,
                               uint32_t cluster_count);

/* Moves the tables to the scratch arena, so that a copy of the outlines can fetch for a while. */
void outlines_renew_tables(outlines *all, arena *scratch);

/* Asks for the regions that are within `reach` of the box, and gives whether all of them are here. */
bool outlines_want(const outlines *all, const box *bounds, double reach);
/* Collective. Fetches what has been asked for. */
whittle_status outlines_fetch(const outlines *all, task *task);

/* NULL if its region is not here; that is then asked for. */
static inline const cluster_outline *outline_at(const outlines *all, uint32_t cluster)
{
    const cluster_outline *members = all->members[cluster / all->region_size];
    all->wanted[cluster / all->region_size] = true;
    return members ? members + cluster % all->region_size : NULL;
}

/* The first cluster after `last` (or of all, if that is NULL) within `reach` of the box; NULL at the end.
 * outlines_want must have held for them. */
const cluster_outline *outlines_next_near(const outlines *all, const box *bounds, double reach,
                                          const cluster_outline *last);

/* The cluster whose landmark is nearest. NULL if regions are missing; they are then asked for. */
const cluster_outline *outlines_nearest(const outlines *all, const double point[3]);
