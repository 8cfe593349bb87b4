/* Evening out a map while it runs. The work on a face varies twofold by region, and only doing some of it
 * tells how. So the ranks work for a slice of time, and those that then expect to finish late hand chunks to
 * those that expect to finish early. No result depends on it. */
#pragma once
#include "store/distributed_mesh.h"

typedef struct balancer {
    const distributed_mesh *mesh;
    chunk_access access;
    size_t stride, done, given; /* of this rank's chunks: the front and the back of a strided order */
    distributed_mesh received;  /* for this slice */
    size_t received_done;
    double own_seconds, seconds; /* of work: on this rank's own chunks, and on all */
    double began, slice_end;
    uint32_t slices;
    bool is_moving, has_own_in_hand;
} balancer;

/* Unless it `may_move`, the chunks just come in their order. That must be the same on all ranks. */
void balancer_open(balancer *balancer, const distributed_mesh *mesh, chunk_access access, bool may_move);

/* Gives the mesh that holds the next chunk to work on, and the chunk's index there. Collective, in that all
 * ranks call it until it gives NULL, which closes it. */
const distributed_mesh *balancer_next(balancer *balancer, size_t *index);
