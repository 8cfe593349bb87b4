/* A mesh as the writers get it. Faces are numbered in chunk order. A file's vertex belongs to the first chunk
 * that has it, so each chunk writes one run of vertices and one of faces. */
#pragma once
#include "store/driver.h"

typedef struct stitch_start {
    uint64_t vertex, face;
    uint32_t vertex_count;
    uint32_t turn; /* among the chunks of all ranks */
    uint32_t piece;
} stitch_start;

/* The number of a vertex that another chunk writes. */
typedef struct numbering {
    uint64_t vertex, number;
} numbering;

typedef struct stitched_mesh {
    distributed_mesh *set;             /* for a format that shares no vertices, only this is set */
    uint64_t vertex_count, face_count; /* over all ranks */
    stitch_start *starts;              /* for each of this rank's chunks */
    store *numbers;                    /* a bin of numberings for each chunk's turn */
    uint32_t piece_count;              /* files that it is cut into; numbers run on from one to the next */
} stitched_mesh;

typedef struct stitched_chunk {
    mesh mesh;
    size_t index; /* among this rank's */
    uint64_t first_vertex, first_face;
    uint32_t owned_count;
    local_index *owned; /* the vertices to write, which have the numbers from `first_vertex` on */
    uint64_t *numbers;  /* in the file, for each vertex of `mesh` */
    const attribute_word *face_rows; /* of the mesh's face fields */
    size_t face_width;
    uint32_t piece;
} stitched_chunk;

/* A face's value of a face field, or of an attribute that is equal at its corners. */
static inline const attribute_word *face_words(const stitched_chunk *chunk, const attribute *attribute,
                                               size_t face)
{
    return (is_face_field(attribute) ? chunk->face_rows + face * chunk->face_width
                                     : mesh_row(&chunk->mesh, chunk->mesh.corners[3 * face])) +
           attribute->offset;
}

/* Collective. Maps a function over the chunks. */
typedef void chunk_writer(void *writer, const stitched_chunk *chunk, arena *scratch);
whittle_status map_stitched(const stitched_mesh *mesh, chunk_access access, chunk_writer *write,
                            void *writer);
