/* Encoding JPEG, PNG and WebP a row at a time. The same rows give the same bytes. Every call is local. */
#pragma once
#include "store/task.h"
#include <whittle/files.h>

typedef struct image_spec {
    whittle_image_format format; /* that is wanted; AUTO is JPEG where that serves */
    uint32_t width, height;
    bool has_alpha; /* if not, the fourth byte of each texel is ignored */
    bool is_data;   /* its channels are unrelated, as in a normal map, so none is subsampled */
    int finer;      /* what lossy colours add to their usual quality, which is out of 100 */
} image_spec;

/* The wanted format, or PNG where that cannot hold the alpha or the size. */
whittle_image_format image_format_of(const image_spec *spec);
const char *image_mime_type(whittle_image_format format);
whittle_image_format image_format_named(const char *mime); /* AUTO if it cannot be encoded */

/* Takes the file's bytes in order, a part at a time. */
typedef void image_byte_taker(void *context, const void *bytes, size_t size);

typedef struct image_encoder image_encoder;

/* It takes memory from the scratch arena. NULL on failure, which the calls below accept. */
image_encoder *image_encoder_open(task *task, const image_spec *spec, image_byte_taker *take, void *context);
/* Rows from the top down: red, green, blue and straight alpha, a byte each. */
void image_encoder_add(image_encoder *encoder, const uint8_t *rows, uint32_t count);
/* Ends the file if it has had all its rows, and otherwise abandons it. */
void image_encoder_close(image_encoder *encoder);
