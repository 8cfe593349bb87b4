/* Where each chunk's faces or vertices start, in a file that repeats what chunks share. */
#pragma once
#include "mesh/sort.h"
#include "store/distributed_mesh.h"

typedef enum counted { COUNT_FACES, COUNT_VERTICES, COUNT_CHUNKS } counted;

/* Collective. The values, one for each of this rank's chunks, are in the task's scratch. */
const keyed *chunk_starts(distributed_mesh *set, counted what);
