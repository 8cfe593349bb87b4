/* Numbering a mesh's vertices and faces for a file, without any rank holding them all.
 *
 * Faces are numbered in chunk order. A file's vertex belongs to the first chunk that has it, so each chunk
 * writes one run of vertices and one of faces. */
#pragma once
#include "store/distributed_mesh.h"

/* The attributes that a format stores with its vertices: a point is repeated only where these differ.
 * Labels of faces go as materials do. */
#define KIND_BIT(kind) (1u << (kind))
#define ALL_KINDS (~0u)

typedef struct stitch {
    distributed_mesh *set;
    uint64_t vertex_count, face_count; /* over all ranks */
    struct stitch_start *starts;       /* for each of this rank's chunks */
    store *numbers;
} stitch;

typedef struct stitched_chunk {
    mesh mesh;
    uint64_t first_vertex, first_face;
    uint32_t owned_count;
    local_index *owned; /* the vertices to write, which have the numbers from `first_vertex` on */
    uint64_t *numbers;  /* in the file, for each vertex of `mesh` */
} stitched_chunk;

/* Collective. Close it after a failure too. */
whittle_status stitch_open(stitch *stitch, distributed_mesh *set, unsigned vertex_kinds);
void stitch_close(stitch *stitch);

/* Local; `index` is below chunk_count. False on failure. */
bool stitch_read(stitch *stitch, size_t index, store_access access, arena *arena, stitched_chunk *chunk);
