/* Encoding JPEG, PNG and WebP a row at a time. The same rows give the same bytes. Every call is local. */
#pragma once
#include "io/image/image.h"
#include "store/task.h"

/* The wanted format, or PNG where that cannot hold the alpha or the size. */
whittle_image_format image_format_of(const image_spec *spec);
const char *image_mime_type(whittle_image_format format);
whittle_image_format image_format_named(const char *mime); /* AUTO if it cannot be encoded */

/* It takes memory from the scratch arena. NULL on failure, which the calls below accept. */
image_encoder *image_encoder_open(task *task, const image_spec *spec, image_byte_taker *take, void *context);
/* Rows from the top down: red, green, blue and straight alpha, a byte each. */
void image_encoder_add(image_encoder *encoder, const uint8_t *rows, uint32_t count);
/* Ends the file if it has had all its rows, and otherwise abandons it. */
void image_encoder_close(image_encoder *encoder);
