/* Gives each cluster of a scattered mesh its surroundings; see measure/surroundings.h. */
#pragma once
#include "measure/surroundings.h"
#include "partition/territory.h"
#include "store/driver.h"

/* The faces of a mesh that cross. */
typedef struct crossings {
    store *faces;       /* crossing_faces, in bins on any ranks */
    uint64_t count;     /* over all ranks, like the rest */
    uint64_t triangles; /* of the whole mesh */
    bool is_complete;   /* false where faces lay in such heaps that not all pairs were tested */
} crossings;

/* It holds until the mesh is scattered again, since no face that reaches out of its territory changes. */
typedef struct fence {
    partition plan; /* with tables of its own */
    store *ghosts, *sites;
} fence;

/* Collective. Replaces the fence, which is all zeroes at first, by one that lives in the task's scratch
 * arena. `sites` are the crossings of the run's input, or NULL. */
whittle_status fence_build(fence *fence, const partition *plan, const distributed_mesh *clusters,
                           const crossings *sites);
void fence_close(fence *fence);

/* Copies of other clusters' faces, with the key of each, as in a crossing_face. */
typedef struct ghost_list {
    mesh mesh;
    uint64_t *keys;
    bool is_complete; /* false, with no faces, if they were too many to hold */
} ghost_list;

/* Both use the unit's scratch, and are false or NULL on failure. The second also locks the corners of the
 * faces that must stay as they are; it gives NULL for a NULL fence too. */
bool fence_ghosts(const fence *fence, const work_unit *unit, ghost_list *ghosts);
const surroundings *fence_in(const fence *fence, work_unit *unit);

/* Collective. Gives a new store, in which each cluster's bin has about `share` of the faces whose centroids
 * lie in its territory; with `by_reach`, those that are within their longest edge of it. It fetches cells. */
store *send_to_territories(partition *plan, task *task, store *faces, double share, bool by_reach);
