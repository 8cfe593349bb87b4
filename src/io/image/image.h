/* What the decoders and the encoders say of an image. */
#pragma once
#include <whittle/files.h>

enum { IMAGE_MOST_SIDE = 1 << 16, IMAGE_MOST_TEXELS = 1 << 30 };

typedef struct image_info {
    uint32_t width, height;
    uint8_t most_reduction; /* the halvings that its decoder can make */
    bool has_alpha;         /* a channel for it, which may still be opaque throughout */
    bool is_lossy;
} image_info;

/* Why an image cannot be decoded, worded to follow its name. That is no failure of the task. */
typedef struct image_problem {
    char text[160];
} image_problem;

static inline uint64_t image_texels(const image_info *info)
{
    return (uint64_t)info->width * info->height;
}

/* A side after `halvings`, each of which rounds up. */
static inline uint32_t image_halved(uint32_t side, unsigned halvings)
{
    return ((side - 1) >> halvings) + 1;
}

/* Takes rows from the top down: red, green, blue and straight alpha, a byte each. It may fail the task. What
 * it takes from the scratch arena lasts only until image_decode returns. */
typedef void image_row_taker(void *context, const uint8_t *row);

static inline bool image_is_within_limits(const image_info *info)
{
    return info->width <= IMAGE_MOST_SIDE && info->height <= IMAGE_MOST_SIDE &&
           image_texels(info) <= IMAGE_MOST_TEXELS;
}

typedef struct image_spec {
    whittle_image_format format; /* that is wanted; AUTO is JPEG where that serves */
    uint32_t width, height;
    bool has_alpha;  /* if not, the fourth byte of each texel is ignored */
    bool is_data;    /* its channels are unrelated, as in a normal map, so none is subsampled */
    int finer;       /* what lossy colours add to their usual quality, which is out of 100 */
    bool is_hurried; /* a PNG goes without filters and a JPEG without fitted codes, which is faster and larger
                      */
} image_spec;

/* Takes the file's bytes in order, a part at a time. */
typedef void image_byte_taker(void *context, const void *bytes, size_t size);

typedef struct image_encoder image_encoder;
