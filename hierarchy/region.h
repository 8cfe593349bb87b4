/* A region: a few hundred neighbouring clusters that one rank holds together. Each round cuts the level
 * into regions anew, so a border between them is locked for that round only. */
#pragma once
#include "hierarchy/cluster.h"
#include "mesh/packed.h"
#include "partition/partition.h"
#include "team/checkpoint.h"

/* The parts of a region's results in a checkpoint. */
enum { SAVED_SURFACE, SAVED_CLUSTERS, SAVED_PAGE, SAVED_TALLY, SAVED_SUMMARY };

typedef struct region {
    mesh mesh; /* faces are in the order of the clusters; points that other regions use are locked */
    cluster **clusters;
    uint32_t cluster_count;

    /* Set by region_index. */
    uint32_t *face_start; /* cluster_count + 1 */
    local_index *points;  /* see mesh_points */
    local_index *numbers, base;
} region;

/* False on failure, as are the others. */
bool region_index(region *region, arena *arena);

/* Some of a region's clusters. */
typedef struct subset {
    uint32_t part, count;
    const uint32_t *members; /* rising */
} subset;

/* The parts that have clusters, in rising order. */
subset *region_subsets(const region *region, const uint32_t *part_of, arena *arena, uint32_t *count);

/* A subset's faces and their vertices. */
bool region_excerpt(region *region, subset subset, arena *arena, excerpt *excerpt);

/* Gives each point the part of its first face in `homes`, unless it has a home there already (others are
 * NO_INDEX), and marks in `abroad` those that have a face in another part. */
void region_find_borders(const region *region, const uint32_t *part_of, uint32_t *homes, uint8_t *abroad);

/* Clusters of one level, in the store: a piece of the surface and its clusters for each region. */
typedef struct level {
    piece_set surface;
    store *clusters; /* the bins are the pieces' orders */
} level;

void level_open(level *level, team *team, const layout *layout);
void level_close(level *level);
bool level_add(level *level, uint32_t number, const region *region);
/* Collective; agrees inside. */
whittle_status level_seal(level *level);

/* The fragments of a round's regions, in a bin for each. */
typedef struct regions {
    store *meshes;
    store *clusters; /* NULL for the input, which has none yet */
} regions;

/* Collective; agrees inside. Consumes `level`, sending each cluster to the region around its centre. The
 * caller destroys both stores. */
whittle_status level_scatter(level *level, const partition *plan, regions *regions);

bool region_read(const regions *regions, uint64_t bin, const layout *layout, arena *arena, region *region);
