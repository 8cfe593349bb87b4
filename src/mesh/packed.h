/* A mesh as compact bytes, for the store and for other ranks. It is no file format. */
#pragma once
#include "mesh/mesh.h"
#include "mesh/record.h"

/* Part of a mesh: the vertices in `picked` (all, if NULL), and faces whose corners index that list.
 * The last `notice_count` picked vertices belong to no face: each tells the join to lock its point. */
typedef struct submesh {
    const mesh *source;
    const local_index *picked, *corners;
    uint32_t vertex_count, notice_count, face_count;
} submesh;

static inline submesh whole_mesh(const mesh *mesh)
{
    return (submesh){mesh, NULL, mesh->corners, mesh->vertex_count, 0, mesh->face_count};
}

size_t packed_size(const submesh *submesh);
/* `bytes` is aligned to 8 and has room for packed_size. */
void mesh_pack(const submesh *submesh, void *bytes);

/* The bytes start with this, which may be fetched alone. The vertices follow, then their rows, then the
 * corners, in 16 bits where they fit. */
typedef struct packed_header {
    uint32_t vertex_count; /* notices included */
    uint32_t notice_count, face_count, is_compressed;
    double error;
} packed_header;

/* Packs it in about half the bytes, for the network. mesh_unpack and mesh_join take this form too, but the
 * two calls below need it expanded. Both give NULL bytes on failure. */
record mesh_compress(const submesh *submesh, arena *arena);
const void *packed_expand(const void *bytes, const layout *layout, arena *arena);

/* Vertices `first` to `first + count`, and their rows, to the given arrays. */
void unpack_vertices(const void *bytes, const layout *layout, uint32_t first, uint32_t count,
                     vertex *vertices, attribute_word *rows);
/* The corners, through `renumbered` unless that is NULL. */
void unpack_corners(const void *bytes, const layout *layout, const local_index *renumbered,
                    local_index *corners);

/* False when `arena` has failed. */
bool mesh_unpack(mesh *mesh, const layout *layout, const void *bytes, arena *arena);
