/* Meshlets in their final form. Meshes here are in grid coordinates. */
#pragma once
#include "cut/format.h"
#include "hierarchy/split.h"
#include "mesh/dispatch.h"

/* A meshlet's record and bits. It is made once, and travels with the faces until a page takes it. */
typedef struct meshlet {
    group_record source;   /* all zeroes for input triangles */
    meshlet_record record; /* `geometry` is the number of bytes that follow */
    uint64_t atlas;     /* where textures are baked, the key of the finer mesh that it is to be filled from */
    float texel_size;   /* that it is to have */
    float visual_error; /* of its source */
    uint8_t geometry[]; /* and after it, a byte for each face: see meshlet_face_errors */
} meshlet;

static inline uint32_t meshlet_faces(const meshlet *meshlet)
{
    return meshlet->record.last_triangle + 1u;
}

static inline uint32_t meshlet_vertices(const meshlet *meshlet)
{
    return meshlet->record.last_vertex + 1u;
}

/* In bytes, to the next meshlet of a sequence. */
static inline size_t meshlet_size(const meshlet *meshlet)
{
    return sizeof *meshlet + ((size_t)meshlet->record.geometry + meshlet_faces(meshlet) + 7) / 8 * 8;
}

/* Half the diagonal of a grid cell, rounded up. */
#define SNAP_ERROR 0.8660255f

static inline float meshlet_error(const meshlet *meshlet)
{
    return meshlet->source.size ? meshlet->source.error : SNAP_ERROR;
}

/* Each face's own error, which is kept as a share of the meshlet's, rounded up. A new meshlet's faces all
 * have the whole. */
void meshlet_face_errors(const meshlet *meshlet, float *errors);
void meshlet_set_face_errors(meshlet *meshlet, const float *errors);

/* Exact below 2^51, and far cheaper than rint where the processor has no instruction for it. */
static inline double nearest_whole(double value)
{
    return value + 0x1.8p52 - 0x1.8p52;
}

/* What a word of an attribute is multiplied by before rounding; 0 where it is kept bit for bit. */
double attribute_divisor(const attribute *attribute);

/* Splits `mesh`, reordering its faces as split_faces does. Gives the meshlets, in `arena`; NULL on failure.
 */
meshlet **meshlets_make(mesh *mesh, meshlet_limits limits, arena *arena, uint32_t *count,
                        local_index *originals);
/* The same for faces that are split already, where run i goes from `starts[i]` to the next. */
meshlet **meshlets_of_runs(const mesh *mesh, const uint32_t *starts, uint32_t count, meshlet_limits limits,
                           arena *arena);

/* One meshlet with its own numbering. */
typedef struct meshlet_mesh {
    uint32_t vertex_count, face_count;
    local_index vertices[3 * WHITTLE_CUT_CLUSTER_LIMIT]; /* in the mesh */
    uint32_t coordinates[3][WHITTLE_CUT_CLUSTER_LIMIT];
    uint32_t corners[3 * (WHITTLE_CUT_CLUSTER_LIMIT + 8)];
} meshlet_mesh;

/* Sets the box, the sphere and the cone. */
SIMD_DECLARE(void, meshlet_bound, (meshlet_mesh * faces, meshlet_record *record));

/* The room that meshlet_encode may use. */
size_t meshlet_size_limit(const layout *layout);
/* `edges` has a zero for each ordered pair of vertices, and is left so. Returns the size in bytes. */
size_t meshlet_encode(const meshlet_mesh *faces, const mesh *mesh, const int32_t lower[3], uint16_t *edges,
                      uint8_t *bytes);
