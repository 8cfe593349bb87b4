#ifndef WHITTLE_SIMPLIFY_H
#define WHITTLE_SIMPLIFY_H

#include "files.h"
#include "job.h"
#include "mesh.h"

typedef struct whittle_length {
    double value;
    bool relative; /* a fraction of the bounding box's diagonal, and not model units */
} whittle_length;

typedef enum whittle_textures {
    WHITTLE_TEXTURES_AUTO, /* bake where the input's atlas would cost the shape or the looks, else keep */
    WHITTLE_TEXTURES_KEEP, /* the input's coordinates and images, whose seams then hold triangles */
    WHITTLE_TEXTURES_BAKE  /* a new atlas, filled from the input's textures and vertex colours */
} whittle_textures;

/* No value of the vertex field `name` changes by more than `error`. A vector's change is a length. */
typedef struct whittle_field_limit {
    const char *name;
    double error; /* above 0, in the field's units */
} whittle_field_limit;

/* Start from whittle_simplify_defaults. */
typedef struct whittle_simplify_options {
    /* The first of these limits that is met stops the run. 0 is none, and at least one must be set. */
    uint64_t target_triangles; /* over all ranks */
    double target_ratio;       /* of the input's triangles, up to 1 */
    whittle_length max_error;  /* the result and the input stay within this distance of each other */

    /* A change of 1 in a colour channel or a normal costs as much as moving the surface by this share of the
     * local edge length. A slip of the texture costs this share of a move of the same length. */
    double color_weight, normal_weight, texture_weight;
    double crease_angle;     /* in degrees between normals: sharper edges keep their line */
    double curvature_weight; /* above 0, curved places keep more triangles than their error asks for */
    /* A vertex field, or NULL. Where it is w, the mesh stays about w times as dense; 255 or more locks. */
    const char *importance;
    bool lock_borders;  /* open borders stay bit for bit */
    bool keep_topology; /* every hole, handle and component stays, even if the target is then missed */
    /* If not 0, open borders closer than this are joined first, which closes cracks. In a chain, only the
     * first level's counts. */
    whittle_length join;
    const char *dump; /* a folder for each round's mesh, coloured by cluster; or NULL */
    uint64_t version;

    /* These three need files: arrays hold no images. */
    uint64_t texels; /* of the output's images together; 0 follows the triangle count */
    whittle_textures textures;
    bool normal_map; /* bake the input's shape into a tangent-space map */

    /* As `color_weight`, for a change of a real vertex field by its whole range. Noisy fields count less. */
    double field_weight;
    /* Borrowed. They stop the run as the first three limits do; with none of those, `max_error` is 0.1%. All
     * levels of a chain have the same. */
    const whittle_field_limit *field_limits;
    uint64_t field_limit_count;
    double min_angle;        /* in degrees, up to 45: no angle gets smaller, but where the input's was */
    whittle_length max_edge; /* if not 0, no edge grows past this */
    /* Faces cross only where the input's did, by exact tests on the positions as they are written. In a
     * chain, the levels before need it too. */
    bool no_intersections;
    uint64_t reserved[7];
} whittle_simplify_options;

typedef struct whittle_simplify_report {
    whittle_outcome outcome;
    uint64_t input_triangles, output_triangles;
    uint64_t target_triangles; /* 0 when only the error limits the run */
    uint64_t clusters;         /* in the first round */
    uint32_t rounds;
    double error_bound; /* with max_error, the measured bound in model units; else 0 */
    uint64_t dropped_components, lost_texture_islands;
    uint64_t joins;       /* of two vertices, or of a vertex and an edge */
    const char *obstacle; /* static text on what kept the result above the target; NULL if nothing did */
    uint64_t closed_holes, cut_handles;
    /* From a fixed sample of the input's surface to the result, in model units. They are no bounds. */
    double sampled_mean_distance, sampled_max_distance;
    uint64_t baked_texels, baked_pages, baked_charts; /* of the new atlas; 0 if there is none */
    bool kept_textures;     /* some or all of the result has the input's texture coordinates */
    uint64_t shrunk_texels; /* of the images that are kept; 0 if they have their size */
    /* The measured bound on the change of every field in `field_limits`, as a share of its limit. */
    double field_error_share;
    uint64_t lost_labels; /* values of face labels that the input has, and the result has not */
    uint64_t reserved[9];
} whittle_simplify_report;

WHITTLE_API whittle_simplify_options whittle_simplify_defaults(void);

/* Simplifies the one mesh that `files` reads, and writes it.
 * Collective. Running out of legal collapses is a success. A failure leaves an older output untouched. */
WHITTLE_API whittle_status whittle_simplify_files(const whittle_job *job, const whittle_files *files,
                                                  const whittle_simplify_options *options,
                                                  whittle_simplify_report *report);

/* The same for a chain of `count` levels, each coarser than the last and made from it; textures are baked
 * from the input. Ratios and errors refer to the input. In the output's name, {} stands for the level's
 * number, from 0. `reports` has `count` items, all with the whole call's outcome. A failure keeps the levels
 * that were already written. */
WHITTLE_API whittle_status whittle_simplify_chain(const whittle_job *job, const whittle_files *files,
                                                  const whittle_simplify_options *levels, size_t count,
                                                  whittle_simplify_report *reports);

/* The same from and to arrays. Each MPI rank passes its own block, and gets its own part of the result, to be
 * freed with whittle_mesh_free. Without a communicator, the block and the result are the whole mesh. */
WHITTLE_API whittle_status whittle_simplify_mesh(const whittle_job *job, const whittle_mesh *block,
                                                 const whittle_simplify_options *options,
                                                 whittle_mesh *result, whittle_simplify_report *report);

#endif
