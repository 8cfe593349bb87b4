/* A window that slides down the mipmaps of an image as its rows are decoded, and box filters within it.
 *
 * A box is taken from the level at which it is about two or three texels wide. Trilinear filtering would read
 * half as many texels, but blurs twice as widely as a baked texel should. */
#pragma once
#include "bake/texels.h"
#include "io/image/image.h"

enum { MOST_MIP_LEVELS = 17 };

/* A square at one level, in 256ths of its texels. */
typedef struct mip_box {
    uint64_t left : 25, top : 25; /* from two texels before the first */
    uint64_t level : 5;
    uint64_t side : 9; /* in 128ths, beyond one texel */
} mip_box;

/* What boxes are placed by, which is known before decoding. The image's rows form bands of equal height. */
typedef struct mip_shape {
    uint32_t sides[2];
    texture_wrap wraps[2];
    float mean_side;
    unsigned top_level, band_shift;
} mip_shape;

mip_shape mip_shape_of(const image_info *image, const sampler *sampler);

static inline uint32_t mip_band_count(const mip_shape *shape)
{
    return image_halved(shape->sides[1], shape->band_shift);
}

/* The box for a footprint, as lookup.h has it, and the band after which the window holds its texels. */
mip_box mip_box_at(const mip_shape *shape, float u, float v, float footprint, uint32_t *band);

typedef struct mip_level {
    int32_t sides[2];
    float last_shares[2]; /* how much of its last column and its last row the image covers */
    int32_t rows_done;
    float4 **rows;
} mip_level;

typedef struct mip_window {
    mip_shape shape;
    texel_table table;
    unsigned first, last; /* of the levels that it has */
    mip_level levels[MOST_MIP_LEVELS];
} mip_window;

/* Rows will come at the level `first`, and boxes at the levels from `finest` to `last`. */
void mip_window_open(mip_window *window, const mip_shape *shape, texel_kind kind, unsigned first,
                     unsigned finest, unsigned last, arena *arena);

/* True if the row ends a band. */
bool mip_window_add_row(mip_window *window, const uint8_t *row);

/* In linear light, with straight alpha. */
float4 mip_window_average(const mip_window *window, mip_box box);
