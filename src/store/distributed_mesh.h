/* A whole mesh, held as chunks in the store: what readers give, stages pass on, and writers take.
 *
 * Each face is in one chunk. A point that has vertices in several chunks, or several in one, carries
 * VERTEX_SHARED on all of them. A chunk's `order` is unique, and neither it nor the chunk's contents
 * depend on the number of ranks; only which rank holds the chunk does. */
#pragma once
#include "mesh/mesh.h"
#include "store/store.h"

/* One face in FACES_PER_SAMPLE is noted as chunks are added, so partitioning needs no pass of its own. */
enum { FACES_PER_SAMPLE = 32 };

typedef struct distributed_mesh {
    task *task;
    layout layout;
    store *meshes, *samples; /* one bin for each chunk, numbered by its order; both hold packed meshes */
    uint64_t triangles;      /* these four are over all ranks, once sealed */
    uint64_t shared_vertices;
    box bounds;
    double error;
} distributed_mesh;

/* A set can be closed after any failure, twice, and when it is all zeroes. */
void distributed_open(distributed_mesh *set, task *task, const layout *layout);
void distributed_close(distributed_mesh *set);

/* Keeps a copy on this rank; an empty chunk is ignored. Face i is sampled by its number `order + i`, so
 * where orders are face numbers the sample does not depend on where chunks end. False on failure. */
bool chunk_add(distributed_mesh *set, uint64_t order, const mesh *chunk);

/* Collective. Ends the adding and sums the totals. */
whittle_status distributed_seal(distributed_mesh *set);

/* This rank's chunks, in rising order. */
size_t chunk_count(const distributed_mesh *set);
uint64_t chunk_order(const distributed_mesh *set, size_t index);

/* Both are false on failure. The sample has only faces, with three vertices each and no attributes. */
bool chunk_read(distributed_mesh *set, size_t index, store_access access, arena *arena, mesh *chunk);
bool chunk_read_sample(distributed_mesh *set, size_t index, arena *arena, mesh *sample);

/* Collective. Opens `copy`, which the caller closes. */
whittle_status distributed_copy(distributed_mesh *copy, distributed_mesh *original);
