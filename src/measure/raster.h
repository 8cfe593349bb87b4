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

/* Where a face shows at a pixel. */
typedef struct fragment {
    size_t face;
    uint32_t pixel;
    float weights[3]; /* of the face's corners */
    float light;      /* from 0 to 1 */
    float twice_area; /* of the face, in pixels and with a sign */
} fragment;

#define PIXEL_NAMES_FACE ((uint64_t)1 << 63)

/* Gives what takes the pixel's place, which has no PIXEL_NAMES_FACE. */
typedef uint64_t pixel_shader(void *context, const fragment *fragment);

/* For shading each pixel once. Without `shade`, it draws pixels that name their faces, by the low 40 bits of
 * numbers that start at `first_number`. With it, it shades the pixels that still name one of these faces. */
bool raster_draw_faces(raster *raster, const camera *camera, const mesh *mesh, uint64_t first_number,
                       pixel_shader *shade, void *context, arena *scratch);
