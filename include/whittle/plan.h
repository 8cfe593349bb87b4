/* Planning a job for a machine, without starting its ranks. */
#ifndef WHITTLE_PLAN_H
#define WHITTLE_PLAN_H

#include "estimate.h"
#include "simplify.h"
#include "tiles.h"

typedef enum whittle_operation {
    WHITTLE_OPERATION_CONVERT,
    WHITTLE_OPERATION_SIMPLIFY,
    WHITTLE_OPERATION_HIERARCHY,
    WHITTLE_OPERATION_INFO,
    WHITTLE_OPERATION_COMPARE, /* the inputs are both meshes' files */
    WHITTLE_OPERATION_TILES
} whittle_operation;

/* All zeroes plans a conversion on the calling ranks. */
typedef struct whittle_plan_options {
    whittle_operation operation;
    const whittle_simplify_options *levels; /* for simplifying, as for whittle_simplify_chain */
    size_t level_count;
    int nodes;          /* 0 for the calling ranks' hosts, whose scratch disks are then checked too */
    int ranks_per_node; /* 0 for as many as a run would have on a host */
    uint64_t version;
    const whittle_tiles_options *tiles; /* for tiles */
    uint64_t textures;                  /* for a hierarchy: a whittle_textures */
    uint64_t reserved[14];
} whittle_plan_options;

WHITTLE_API whittle_plan_options whittle_plan_defaults(void);

/* Sizes are in bytes. */
typedef struct whittle_plan {
    whittle_outcome outcome;
    whittle_estimate estimate;           /* over all planned ranks, for this operation and target */
    char obstacle[WHITTLE_MESSAGE_SIZE]; /* why the job would be refused; empty if it fits */
    int nodes, ranks_per_node;
    uint64_t least_node_memory; /* on the node that needs most */
    /* Over all levels; 0 without an output. Where an error limit alone decides, they are upper bounds. */
    uint64_t output_triangles, output_bytes;
    bool output_is_bound;
    double seconds;       /* from a simple model: expect it to be off by a factor of two or three */
    uint64_t free_memory; /* on the calling rank's host */
    uint64_t reserved[16];
} whittle_plan;

/* Plans for the memory that `job` gives, over all ranks, or else for nodes with as much free as this one. It
 * reads what whittle_estimate_files reads, and writes nothing. A job that does not fit is a success.
 * Collective. */
WHITTLE_API whittle_status whittle_plan_files(const whittle_job *job, const whittle_files *files,
                                              const whittle_plan_options *options, whittle_plan *plan);

#endif
