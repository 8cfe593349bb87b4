#include "io/image/encode.h"
#include "io/image/codec.h"
#include "store/progress.h"
#include <string.h>

static const struct {
    const char *mime;
    const encoding_steps *steps;
    uint32_t most_side;
} FORMATS[] = {[WHITTLE_IMAGE_JPEG] = {"image/jpeg", &JPEG_ENCODING, 65500},
               [WHITTLE_IMAGE_PNG] = {"image/png", &PNG_ENCODING, IMAGE_MOST_SIDE},
               [WHITTLE_IMAGE_WEBP] = {"image/webp", &WEBP_ENCODING, 16383}};

whittle_image_format image_format_of(const image_spec *spec)
{
    const whittle_image_format format =
        spec->format == WHITTLE_IMAGE_AUTO ? WHITTLE_IMAGE_JPEG : spec->format;
    const bool fits = spec->width <= FORMATS[format].most_side && spec->height <= FORMATS[format].most_side;
    return fits && !(spec->has_alpha && format == WHITTLE_IMAGE_JPEG) ? format : WHITTLE_IMAGE_PNG;
}

const char *image_mime_type(whittle_image_format format)
{
    return FORMATS[format].mime;
}

whittle_image_format image_format_named(const char *mime)
{
    whittle_image_format format = WHITTLE_IMAGE_WEBP;
    while (format != WHITTLE_IMAGE_AUTO && strcmp(FORMATS[format].mime, mime) != 0)
        format--;
    return format;
}

void encoding_failure(image_encoder *encoder, const char *reason)
{
    fail(&encoder->task->error, WHITTLE_NO_MEMORY, "cannot encode an image of %u x %u texels: %s",
         encoder->spec.width, encoder->spec.height, reason);
}

image_encoder *image_encoder_open(task *task, const image_spec *spec, image_byte_taker *take, void *context)
{
    image_encoder *encoder = ARENA_NEW(&task->scratch, image_encoder, 1);
    if (task_failed(task))
        return NULL;
    *encoder = (image_encoder){task, *spec, take, context, .steps = FORMATS[image_format_of(spec)].steps};
    encoder->steps->open(encoder);
    return encoder;
}

void image_encoder_add(image_encoder *encoder, const uint8_t *rows, uint32_t count)
{
    for (size_t i = 0; encoder && i < count && !task_failed(encoder->task); i++, encoder->rows_done++)
        encoder->steps->add_row(encoder, rows + 4 * i * encoder->spec.width);
}

void image_encoder_close(image_encoder *encoder)
{
    if (!encoder || !encoder->state)
        return;
    if (encoder->rows_done == encoder->spec.height && progress_step(encoder->task, PROGRESS_UNCHANGED, 1))
        encoder->steps->finish(encoder);
    if (encoder->steps->close)
        encoder->steps->close(encoder);
}
