/* A whole mesh in the store: what readers give, stages pass on, and writers take.
 *
 * It is held as chunks, and each face is in one. A point that has vertices in several chunks, or several in
 * one, carries VERTEX_SHARED on all of them. A chunk's `order` is unique, and neither it nor the chunk's
 * contents depend on the number of ranks; only which rank holds the chunk does.
 *
 * After a scatter the chunks are clusters: each is made of submeshes that are joined as it is read, and every
 * point that another cluster has faces at is locked. */
#pragma once
#include "mesh/mesh.h"
#include "store/store.h"

/* One face in FACES_PER_SAMPLE is noted as chunks are added, so partitioning needs no pass of its own. */
enum { FACES_PER_SAMPLE = 32 };

/* Makes the chunks of a mesh whose bins hold only an empty record. It works on any rank, in the task's
 * scratch arena, and is fastest with rising orders. */
typedef struct chunk_source {
    bool (*read)(struct chunk_source *source, uint64_t order, mesh *chunk);
} chunk_source;

typedef struct distributed_mesh {
    task *task;
    layout layout;
    /* A bin for each chunk, numbered by its order. A payload is a stage's own data, such as meshlets. */
    store *meshes, *samples, *payloads;
    box *boxes; /* around this rank's chunks, in no order */
    size_t box_count, box_capacity;
    uint32_t cluster_count; /* 0 unless it has just been scattered; it then has no samples or boxes */
    uint64_t triangles;     /* these five are over all ranks, once sealed */
    uint64_t placed;        /* the triangles, each as often as a scene places it */
    uint64_t shared_vertices;
    box bounds;
    double error;
    /* The fields of faces. Each chunk's payload is then a row of these for each face. A scatter loses them,
     * as does a map with a result, unless it `keeps_faces`. */
    layout face_layout;
    chunk_source *source; /* borrowed; NULL unless the chunks are still in their file */
} distributed_mesh;

static inline uint64_t cluster_order(uint64_t cluster)
{
    return cluster << 32;
}

/* A mesh can be closed after any failure, twice, and when it is all zeroes. */
void distributed_open(distributed_mesh *whole, task *task, const layout *layout);
void distributed_close(distributed_mesh *whole);
/* Closes `whole`, and puts `next` in its place. */
void distributed_replace(distributed_mesh *whole, const distributed_mesh *next);

/* Keeps a copy on this rank; an empty chunk is ignored. Face i is sampled by its number `order + i`, so
 * where orders are face numbers the sample does not depend on where chunks end. False on failure. */
bool chunk_add(distributed_mesh *whole, uint64_t order, const mesh *chunk);

/* Only the sample of a chunk, for any rank: one face in `spacing`. */
bool chunk_add_sample(distributed_mesh *whole, int rank, uint64_t order, const mesh *chunk, uint64_t spacing);

/* Collective. Ends the adding and sums the totals. */
whittle_status distributed_seal(distributed_mesh *whole);

/* This rank's chunks, in rising order. */
size_t chunk_count(const distributed_mesh *whole);
uint64_t chunk_order(const distributed_mesh *whole, size_t index);

typedef enum chunk_access {
    CHUNK_KEEP,
    CHUNK_CONSUME,
    CHUNK_SAMPLE, /* only the sampled faces, with three vertices each and no attributes */
    CHUNK_UNREAD  /* an empty mesh */
} chunk_access;

/* Reads into the task's scratch arena. A cluster may have no faces. False on failure. */
bool chunk_read(const distributed_mesh *whole, uint64_t order, chunk_access access, mesh *chunk);
