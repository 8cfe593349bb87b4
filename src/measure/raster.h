/* Drawing meshes without a display: flat shading, in parallel projection. */
#pragma once
#include "mesh/mesh.h"

/* Rightward, downward and nearer, each an affine function of the position. The first two are in pixels. */
typedef struct camera {
    double origin[3], axes[3][3], offsets[3];
} camera;

/* Looks at a tall object from the front and at flat ground from above, both at a slant. Its unit is the
 * model's until camera_frame is called. */
camera camera_facing(const box *bounds);
/* Grows `seen` by the mesh's vertices, as the camera sees them. */
void camera_include(const camera *camera, const mesh *mesh, box *seen);
/* Zooms so that `seen` fills a picture of this size, and is from 1 to 2 near. */
void camera_frame(camera *camera, const box *seen, uint32_t width, uint32_t height);

/* A pixel is 0 where nothing was drawn. Otherwise its nearness leads, so the largest of several drawings'
 * pixels is the one that shows, in whatever order they were made. */
typedef struct raster {
    uint32_t width, height;
    uint64_t *pixels;
    bool outlined; /* faces are drawn with their edges */
} raster;

/* Both are from 0 to 1. */
static inline float pixel_light(uint64_t pixel)
{
    return (float)(pixel >> 16 & UINT16_MAX) / UINT16_MAX;
}

static inline float pixel_value(uint64_t pixel)
{
    return (float)(pixel & UINT16_MAX) / UINT16_MAX;
}

/* `values`, one for each vertex, are divided by `top` and blended; they may be NULL.
 * False when `scratch` has failed. */
bool raster_draw(raster *raster, const camera *camera, const mesh *mesh, const float *values, double top,
                 arena *scratch);
