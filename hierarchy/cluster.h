/* A cluster: a few hundred neighbouring meshlets that one rank holds together. Each round cuts the level
 * into clusters anew, so a border between them is locked for that round only. */
#pragma once
#include "checkpoint/checkpoint.h"
#include "hierarchy/meshlet.h"
#include "mesh/packed.h"
#include "partition/partition.h"

/* The parts of a cluster's results in a checkpoint. */
enum { SAVED_SURFACE, SAVED_MESHLETS, SAVED_PAGE, SAVED_TALLY, SAVED_SUMMARY };

typedef struct cluster {
    mesh mesh; /* faces are in the order of the meshlets; points that other clusters use are locked */
    meshlet **meshlets;
    uint32_t meshlet_count;

    /* Set by cluster_index. */
    uint32_t *face_start; /* meshlet_count + 1 */
    local_index *points;  /* see mesh_points */
    local_index *numbers, base;
} cluster;

/* False on failure, as are the others. */
bool cluster_index(cluster *cluster, arena *arena);

/* Some of a cluster's meshlets. */
typedef struct subset {
    uint32_t part, count;
    const uint32_t *members; /* rising */
} subset;

/* The parts that have meshlets, in rising order. */
subset *cluster_subsets(const cluster *cluster, const uint32_t *part_of, arena *arena, uint32_t *count);

/* A subset's faces and their vertices. */
bool cluster_submesh(cluster *cluster, subset subset, arena *arena, submesh *submesh);

/* Gives each point the part of its first face in `owners`, unless it has a owner there already (others are
 * NO_INDEX), and marks in `remote` those that have a face in another part. */
void cluster_find_borders(const cluster *cluster, const uint32_t *part_of, uint32_t *owners, uint8_t *remote);

/* Meshlets of one level, in the store: a chunk of the surface and its meshlets for each cluster. */
typedef struct level {
    distributed_mesh surface;
    store *meshlets; /* the bins are the chunks' orders */
} level;

void level_open(level *level, task *task, const layout *layout);
void level_close(level *level);
bool level_add(level *level, uint32_t number, const cluster *cluster);
/* Collective. */
whittle_status level_seal(level *level);

/* The submeshes of a round's clusters, in a bin for each. */
typedef struct clusters {
    store *meshes;
    store *meshlets; /* NULL for the input, which has none yet */
} clusters;

/* Collective. Consumes `level`, sending each meshlet to the cluster around its centre. The
 * caller destroys both stores. */
whittle_status level_scatter(level *level, const partition *plan, clusters *clusters);

bool level_read(const clusters *clusters, uint64_t bin, const layout *layout, arena *arena, cluster *cluster);
