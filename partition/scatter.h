/* Sending each face to its cluster, and locking the borders between them. */
#pragma once
#include "partition/partition.h"
#include "store/driver.h"

/* For faces that must stay together: gives the cluster of each of the chunk's faces, or NULL on failure, and
 * sends the chunk's payloads to the `clusters`. The locked points must be those that other chunks have. */
typedef const uint32_t *face_assigner(const work_unit *chunk, const partition *plan,
                                      distributed_mesh *clusters);

/* Collective. Replaces `clusters`, which may be the mesh itself. Without `assign`, a face goes to the owner
 * of most of its corners. */
whittle_status partition_scatter(const partition *plan, distributed_mesh *mesh, chunk_access access,
                                 face_assigner *assign, distributed_mesh *clusters);

/* Collective. The same for a level that is only sampled, submesh by submesh. It leaves out the attributes,
 * and the ids and flags that only joining needs. */
whittle_status partition_scatter_unjoined(const partition *plan, distributed_mesh *mesh, chunk_access access,
                                          distributed_mesh *clusters);

/* Collective. Plans and scatters in place, with clusters of the usual size. */
whittle_status scatter_into_clusters(distributed_mesh *mesh, uint32_t seed);
