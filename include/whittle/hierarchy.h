/* Building cluster hierarchies, and writing cuts of them as meshes. Renderers need only cut.h. */
#ifndef WHITTLE_HIERARCHY_H
#define WHITTLE_HIERARCHY_H

#include "cut.h"
#include "files.h"
#include "job.h"
#include "mesh.h"
#include "simplify.h"

enum { WHITTLE_LEAST_CLUSTER_LIMIT = 16 };

/* Start from whittle_hierarchy_defaults. */
typedef struct whittle_hierarchy_options {
    /* A cluster's limits, from WHITTLE_LEAST_CLUSTER_LIMIT to WHITTLE_CUT_CLUSTER_LIMIT. */
    uint32_t cluster_triangles, cluster_vertices;
    double grid; /* in model units, rounded down to a power of two; 0 follows the short edges */
    uint64_t version;
    uint64_t textures; /* a whittle_textures; baking gives each page an atlas of its own */
    uint64_t reserved[15];
} whittle_hierarchy_options;

typedef struct whittle_hierarchy_report {
    whittle_outcome outcome;
    uint64_t input_triangles, stored_triangles, root_triangles, clusters, pages, bytes;
    uint64_t loosened_groups; /* in which a hole closed, a handle was cut or a component went */
    uint32_t levels;
    double grid;
    uint64_t baked_texels;  /* of all atlases and maps */
    uint64_t kept_textures; /* 1 if some or all faces have the input's texture coordinates and images */
    uint64_t reserved[14];
} whittle_hierarchy_report;

WHITTLE_API whittle_hierarchy_options whittle_hierarchy_defaults(void);

/* Builds the hierarchy of the one mesh that `files` reads, and writes it to an .h5 file.
 * Collective. A failure leaves an older output untouched. */
WHITTLE_API whittle_status whittle_hierarchy_files(const whittle_job *job, const whittle_files *files,
                                                   const whittle_hierarchy_options *options,
                                                   whittle_hierarchy_report *report);

/* The same for a mesh in memory, of which each MPI rank passes its block. */
WHITTLE_API whittle_status whittle_hierarchy_mesh(const whittle_job *job, const whittle_mesh *block,
                                                  const char *output,
                                                  const whittle_hierarchy_options *options,
                                                  whittle_hierarchy_report *report);

typedef enum whittle_coloring {
    WHITTLE_COLOR_AS_STORED,
    WHITTLE_COLOR_BY_CLUSTER,
    WHITTLE_COLOR_BY_LEVEL
} whittle_coloring;

/* Start from whittle_cut_file_defaults. */
typedef struct whittle_cut_options {
    double max_error;       /* in model units, or with a camera in pixels; 0 for the finest */
    bool error_is_relative; /* without a camera: it is a fraction of the bounding box's diagonal */
    uint64_t max_triangles; /* 0 for no limit */
    bool has_eye;           /* there is a camera */
    bool has_target;        /* it has a direction, and culls by frustum and by normal cone */
    double eye[3], target[3], up[3];
    double field_of_view;   /* vertical, in degrees */
    uint32_t width, height; /* in pixels; a width of 0 is 16:9 */
    whittle_coloring coloring;
    uint64_t version;
    uint64_t geometry_only; /* if not 0, texels and the loss of colours and normals count as no error */
    uint64_t reserved[15];
} whittle_cut_options;

typedef struct whittle_cut_report {
    whittle_outcome outcome;
    uint64_t triangles, clusters, culled_clusters, pages;
    double error; /* a bound on the distance to the input, in model units */
    uint64_t reserved[16];
} whittle_cut_report;

WHITTLE_API whittle_cut_options whittle_cut_file_defaults(void);

/* Writes a cut of the hierarchy that is the one input of `files`, in any mesh format. It reads only the
 * pages that the cut needs. Collective. */
WHITTLE_API whittle_status whittle_cut_files(const whittle_job *job, const whittle_files *files,
                                             const whittle_cut_options *options, whittle_cut_report *report);

/* Whether the file starts like a hierarchy; false too where it cannot be read. */
WHITTLE_API bool whittle_is_hierarchy(const char *path);

/* Verifies every checksum of the file, and gives its head, for whittle_cut_describe and whittle_cut_close.
 * Collective. `hierarchy` and `outcome` may be NULL. */
WHITTLE_API whittle_status whittle_hierarchy_verify(const whittle_job *job, const char *path,
                                                    whittle_hierarchy **hierarchy, whittle_outcome *outcome);

#endif
