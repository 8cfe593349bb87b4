/* Cutting one mesh into charts: pieces that each project onto a plane without overlap. */
#pragma once
#include "bake/plane.h"
#include "mesh/mesh.h"

typedef struct chart_options {
    const bool *is_charted; /* for each face */
    double texel_size;      /* roughly, in model units; it is the unit of the charts' planes */
    float most_radius;      /* in texels, around a chart's first face */
    bool ends_at_creases;   /* no chart grows across an edge whose sides have different normals */
    /* A face's area past `full_area`, in model units, counts only by `surplus_share`. */
    double full_area, surplus_share;
    const float *texels; /* if not NULL, what each face counts for in place of its area */
    /* Faces may fold over and share texels, until a path of them has lost this many. Scans are full of tiny
     * crumples, whose faces would each be a chart. */
    float crumple_texels;
} chart_options;

/* A position lies at its offset from `origin` times each of the `axes`. Faces run counter-clockwise there,
 * and have their total counted area. */
typedef struct chart {
    double origin[3], axes[2][3];
    point2 size;                     /* it lies between 0 and this, and is turned to make that area small */
    uint32_t first_face, face_count; /* in the set's list */
} chart;

typedef struct chart_set {
    uint32_t count;
    chart *items;
    local_index *faces;      /* chart by chart */
    triangle2 *triangles;    /* of those faces, each in its chart's plane */
    local_index *neighbours; /* the face across each side of the mesh; NO_INDEX where no chart may grow */
} chart_set;

/* Faces of different materials share no chart. False when `arena` has failed. */
bool charts_grow(chart_set *charts, const mesh *mesh, const chart_options *options, arena *arena);
