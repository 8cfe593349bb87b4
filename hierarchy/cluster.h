/* Render clusters in their final form. Meshes here are in grid coordinates. */
#pragma once
#include "cut/format.h"
#include "hierarchy/split.h"
#include "mesh/dispatch.h"

/* A cluster's record and bits. It is made once, and travels with the faces until a page takes it. */
typedef struct cluster {
    group_record source;   /* all zeroes for input triangles */
    cluster_record record; /* `geometry` is the number of bytes that follow */
    uint8_t geometry[];    /* and after it, a byte for each face: see cluster_face_errors */
} cluster;

static inline uint32_t cluster_faces(const cluster *cluster)
{
    return cluster->record.last_triangle + 1u;
}

/* To the next cluster of a sequence. */
static inline size_t cluster_size(const cluster *cluster)
{
    return sizeof *cluster + ((size_t)cluster->record.geometry + cluster_faces(cluster) + 7) / 8 * 8;
}

/* Half the diagonal of a grid cell, rounded up. */
#define SNAP_ERROR 0.8660255f

static inline float cluster_error(const cluster *cluster)
{
    return cluster->source.size ? cluster->source.error : SNAP_ERROR;
}

/* Each face's own error, which is kept as a share of the cluster's, rounded up. A new cluster's faces all
 * have the whole. */
void cluster_face_errors(const cluster *cluster, float *errors);
void cluster_set_face_errors(cluster *cluster, const float *errors);

/* Exact below 2^51, and far cheaper than rint where the processor has no instruction for it. */
static inline double nearest_whole(double value)
{
    return value + 0x1.8p52 - 0x1.8p52;
}

/* What a word of an attribute is multiplied by before rounding; 0 where it is kept bit for bit. */
double attribute_divisor(const attribute *attribute);

/* Splits `mesh`, reordering its faces to match. Gives the clusters, in `arena`; NULL on failure. */
cluster **clusters_make(mesh *mesh, cluster_limits limits, arena *arena, uint32_t *count);

/* One cluster with its own numbering. */
typedef struct patch {
    uint32_t vertex_count, face_count;
    local_index vertices[3 * WHITTLE_CUT_CLUSTER_LIMIT]; /* in the mesh */
    uint32_t coordinates[3][WHITTLE_CUT_CLUSTER_LIMIT];
    uint32_t corners[3 * (WHITTLE_CUT_CLUSTER_LIMIT + 8)];
} patch;

/* Sets the box, the sphere and the cone. */
LANES_DECLARE(void, patch_bound, (patch * patch, cluster_record *record));

/* The room that patch_encode may use. */
size_t patch_size_limit(const layout *layout);
/* `edges` has a zero for each ordered pair of vertices, and is left so. Returns the size in bytes. */
size_t patch_encode(const patch *patch, const mesh *mesh, const int32_t lower[3], uint16_t *edges,
                    uint8_t *bytes);
