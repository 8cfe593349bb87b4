#ifndef WHITTLE_INFO_H
#define WHITTLE_INFO_H

#include "files.h"
#include "job.h"

/* Measures of a mesh as it is read: polygons as triangles, and open edges that coincide welded. A seam in an
 * attribute is no border, and the vertices on its two sides count once. */
typedef struct whittle_mesh_figures {
    uint64_t triangles, vertices, edges;
    uint64_t components;                 /* sets of faces that are joined through vertices */
    uint64_t open_edges;                 /* with one face */
    uint64_t nonmanifold_edges;          /* with more than two */
    uint64_t misoriented_edges;          /* between two faces of opposite winding */
    uint64_t folds;                      /* edges whose two faces turn by over 170 degrees */
    uint64_t degenerate_faces;           /* without area */
    uint64_t duplicate_faces;            /* on the same three vertices as another */
    int64_t euler;                       /* vertices - edges + triangles */
    double lower[3], upper[3], diagonal; /* all 0 without triangles */
    double area;
    double volume; /* signed; of an open surface, that of its cone to the middle of the bounds */
    /* Faces that share more with another than a corner or an edge of both, by exact tests. Where faces lie in
     * such heaps that not all pairs are tested, it is a lower bound, and a warning says so. */
    uint64_t crossing_faces;
    uint64_t reserved[15];
} whittle_mesh_figures;

enum { WHITTLE_MAX_ATTRIBUTES = 64, WHITTLE_ATTRIBUTE_NAME_SIZE = 128 };

typedef struct whittle_attribute_info {
    char name[WHITTLE_ATTRIBUTE_NAME_SIZE]; /* UTF-8 */
    const char *kind; /* static text: color, normal, texcoord, material, field, label or face_field */
} whittle_attribute_info;

typedef struct whittle_info_report {
    whittle_outcome outcome;
    whittle_mesh_figures figures;
    bool double_positions; /* floats would lose precision */
    uint32_t materials, attribute_count;
    whittle_attribute_info attributes[WHITTLE_MAX_ATTRIBUTES];
    uint64_t reserved[16];
} whittle_info_report;

/* Describes the one mesh that `files` reads; it has no output. Collective. */
WHITTLE_API whittle_status whittle_info_files(const whittle_job *job, const whittle_files *files,
                                              whittle_info_report *report);

#endif
