/* A cluster: a few hundred neighbouring meshlets that one rank holds together. Each round cuts the level
 * into clusters anew, so a border between them is locked for that round only. */
#pragma once
#include "hierarchy/meshlet.h"
#include "mesh/packed.h"
#include "partition/scatter.h"

/* A record among the meshlets with this `source` is none. Its bytes are a packed textured mesh, which travels
 * with the meshlets that have its `atlas` key. */
enum { CARRIED_ATLAS = NO_SOURCE - 1 };

typedef struct cluster {
    mesh mesh; /* faces are in the order of the meshlets; points that other clusters use are locked */
    meshlet **meshlets;
    uint32_t meshlet_count;
    meshlet **atlases; /* that those name; see CARRIED_ATLAS */
    uint32_t atlas_count;

    /* Set by cluster_index. */
    uint32_t most_vertices;     /* the sum over the meshlets, which count shared ones again */
    uint32_t *face_start;       /* meshlet_count + 1 */
    local_index *points;        /* see mesh_points */
    local_index *numbers, base; /* see number_by_first_use */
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

/* For each face, the part of its meshlet. */
uint32_t *cluster_face_parts(const cluster *cluster, const uint32_t *part_of, arena *arena);

/* A unit's payloads are its meshlets and their atlases, end to end. */
bool cluster_of_unit(cluster *cluster, const work_unit *unit);
/* Such a payload of the meshlets in `members`, or of the first `count` if that is NULL. Empty after a
 * failure. */
record cluster_payload(const cluster *cluster, const uint32_t *members, uint32_t count, arena *arena);

/* Sends each meshlet to the cluster around its centre. */
face_assigner assign_meshlets;

/* Gives each meshlet a group of about `size` meshlets that share long borders or, failing that, lie close.
 * Old borders were locked and so are dense: METIS avoids cutting them again. NULL on failure. */
uint32_t *group_meshlets(const cluster *cluster, uint32_t size, arena *arena);
