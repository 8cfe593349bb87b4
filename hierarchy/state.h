/* What the rounds of a build and the writer share. */
#pragma once
#include "bake/baker.h"
#include "hierarchy/cluster.h"
#include "hierarchy/grid.h"

/* All that a build knows between rounds, beside its stores. It has no pointers, and is the same on every
 * rank. */
typedef struct build_state {
    meshlet_limits limits;
    grid grid;
    layout layout;       /* of the meshes that are simplified, in grid coordinates */
    bool has_appearance; /* the file has version 2 */
    bool is_baked, has_damaged_image;
    box input_bounds;
    uint64_t input_triangles;
    uint64_t meshlets;   /* that no page holds yet; 0 before the first round and after the last */
    uint32_t round;      /* the next */
    uint32_t batches;    /* the clusters of all rounds so far */
    uint32_t group_size; /* in meshlets; it grows when a round stalls */
    uint32_t level_count;
    uint64_t changed_groups; /* whose topology changed */
    whittle_cut_level levels[MAX_LEVELS];
    saved_step saved[MAX_LEVELS]; /* for each round, with a checkpoint */
} build_state;

/* Until the file is laid out, a group's `offset` is its batch and its offset there, in 32 bits each, and
 * its `page` counts within the batch. A batch is the pages that one cluster gives in one round. */
typedef struct builder {
    task *task;
    build_state state;
    distributed_mesh *level; /* borrowed; the meshlets that no page holds yet, and at first the input */
    store *pages;            /* a bin for each batch, and the three below; sealed when the file is written */
    baker baker;             /* where the state is baked */
} builder;

#define TALLY_BIN UINT64_MAX
#define ATLAS_BIN (UINT64_MAX - 1) /* of atlas_tally */
/* Of each page's sources. Seams may part the meshlets that a group made, so only their pages know how many
 * they are. */
#define SOURCES_BIN (UINT64_MAX - 2)

typedef struct atlas_tally {
    uint64_t texels, capped; /* of one map; and the groups that have fewer than the input */
} atlas_tally;

typedef struct batch_tally {
    uint64_t batch, pages, bytes;
} batch_tally;
