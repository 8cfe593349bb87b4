/* Decoding JPEG, PNG, WebP and TIFF a row at a time, so that memory follows an image's width. Every call is
 * local. Orientation tags and colour profiles are ignored, as glTF asks. */
#pragma once
#include "io/span.h"
#include "store/task.h"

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

/* These three are false if the task has failed, and otherwise if they have set `problem`. */

/* Reads the header alone. It does not apply the limits. */
bool image_probe(task *task, const span *bytes, image_info *info, image_problem *problem);
/* `reduction` is at most the image's most_reduction. Rows may have been taken before a problem shows. */
bool image_decode(task *task, const span *bytes, unsigned reduction, image_row_taker *take, void *context,
                  image_problem *problem);
/* Finds damage beyond the header, more cheaply than decoding at full size. */
bool image_verify(task *task, const span *bytes, image_problem *problem);

static inline bool image_is_within_limits(const image_info *info)
{
    return info->width <= IMAGE_MOST_SIDE && info->height <= IMAGE_MOST_SIDE &&
           image_texels(info) <= IMAGE_MOST_TEXELS;
}
