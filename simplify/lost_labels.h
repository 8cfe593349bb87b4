/* Finding the values of face labels that a run has lost, as when a small component or patch goes. */
#pragma once
#include "store/distributed_mesh.h"

/* Collective. Notes the labels that the mesh has. NULL if it has no face labels. */
store *note_labels(distributed_mesh *input);

/* Collective. Counts those that `result` lacks, and warns of them. Destroys `noted`. `input_triangles` are
 * those of the mesh that was noted. */
uint64_t count_lost_labels(store *noted, uint64_t input_triangles, distributed_mesh *result);
