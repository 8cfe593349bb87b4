/* The places on one mesh that the texels of a square window of its page stand for. */
#pragma once
#include "bake/plane.h"
#include "mesh/mesh.h"

typedef struct texel_window {
    uint32_t page_width, page_height;
    uint32_t x, y, side; /* in texels, from the page's lower left corner */
    uint32_t samples;    /* along each side of a texel */
} texel_window;

/* A sample that a renderer's bilinear filter can reach: on a face, or within a texel of one. */
typedef struct texel_sample {
    uint32_t place;   /* in the window's grid of samples, row by row */
    local_index face; /* the nearest on the page */
    float weights[3]; /* of its corners, at its nearest point */
    point2 offset;    /* from there, in texels */
} texel_sample;

/* All faces lie on the window's page. Gives the samples in the order of their places; NULL when `arena` has
 * failed. */
texel_sample *texels_rasterize(const mesh *mesh, const texel_window *window, arena *arena, size_t *count);

/* The position of each sample, and three floats for its face's unit normal. Past a chart's border, a face
 * goes on in its plane, so that filtering across a seam finds what lies beyond it. */
void texels_locate(const mesh *mesh, const texel_window *window, const texel_sample *samples, size_t count,
                   vertex *points, float *normals);
