/* libwebp works on whole images, in both directions. */
#include "io/image/codec.h"
#include "store/progress.h"
#include <string.h>
#include <webp/decode.h>
#include <webp/encode.h>

enum {
    LOSSY = 1, /* as WebPBitstreamFeatures.format */
    COLOR_QUALITY = 85,
    COLOR_METHOD = 2,
    LOSSLESS_EFFORT = 1,
    NEAR_LOSSLESS = 60,
    /* What the library holds for each texel, beside the image itself. */
    LOSSY_ENCODER_BYTES = 6,
    LOSSLESS_ENCODER_BYTES = 32
};

static bool is_decoded(decoding *decoding, VP8StatusCode status)
{
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        fail(&decoding->task->error, WHITTLE_NO_MEMORY, "%s: out of memory", decoding->bytes->path);
    return status == VP8_STATUS_OK ||
           decoding_problem(decoding, "%s",
                            status == VP8_STATUS_NOT_ENOUGH_DATA ? "is cut short" : "is damaged");
}

/* The library scales to any size, so only a halving that is exact leaves texels where they belong. Scaling
 * also clears the colour of transparent texels. */
static uint8_t exact_halvings(const WebPBitstreamFeatures *features)
{
    return features->has_alpha || features->format != LOSSY
               ? 0
               : (uint8_t)__builtin_ctz((unsigned)(features->width | features->height | 8));
}

static void read_rows(decoding *decoding, WebPDecoderConfig *config, const uint8_t *file, size_t size)
{
    const size_t width = decoding->info.width >> decoding->reduction;
    const size_t height = decoding->info.height >> decoding->reduction;
    const size_t held = config->input.format != LOSSY || config->input.has_alpha ? 4 * width * height : 0;
    uint8_t *texels = arena_take(&decoding->task->scratch, width * height, 4);
    if (!texels || !pool_make_room(&decoding->task->pool, held))
        return;
    config->options.use_scaling = decoding->reduction > 0;
    config->options.scaled_width = (int)width;
    config->options.scaled_height = (int)height;
    config->output.colorspace = MODE_RGBA;
    config->output.is_external_memory = 1;
    config->output.u.RGBA = (WebPRGBABuffer){texels, (int)(4 * width), 4 * width * height};
    bool goes_on = is_decoded(decoding, WebPDecode(file, size, config));
    for (size_t y = 0; y < height && goes_on; y++)
        goes_on = decoding_give_row(decoding, texels + 4 * width * y);
}

void decode_webp(decoding *decoding)
{
    const size_t size = decoding->bytes->size;
    uint8_t *file = arena_take(&decoding->task->scratch, size, 1);
    WebPDecoderConfig config;
    if (!file || !decoding_read(decoding, file, size))
        return;
    const VP8StatusCode status = WebPInitDecoderConfig(&config) ? WebPGetFeatures(file, size, &config.input)
                                                                : VP8_STATUS_INVALID_PARAM;
    const WebPBitstreamFeatures *features = &config.input;
    if (!is_decoded(decoding, status) ||
        (features->has_animation && !decoding_problem(decoding, "is animated")))
        return;
    decoding->info = (image_info){(uint32_t)features->width, (uint32_t)features->height,
                                  exact_halvings(features), features->has_alpha, features->format == LOSSY};
    if (decoding_goes_on(decoding))
        read_rows(decoding, &config, file, size);
}

static void open_encoder(image_encoder *encoder)
{
    encoder->state =
        ARENA_NEW(&encoder->task->scratch, uint32_t, (size_t)encoder->spec.width * encoder->spec.height);
}

static void add_row(image_encoder *encoder, const uint8_t *row)
{
    uint32_t *argb = (uint32_t *)encoder->state + (size_t)encoder->rows_done * encoder->spec.width;
    for (size_t x = 0; x < encoder->spec.width; x++, row += 4)
        argb[x] = (uint32_t)(encoder->spec.has_alpha ? row[3] : 255) << 24 | (uint32_t)row[0] << 16 |
                  (uint32_t)row[1] << 8 | row[2];
}

static int write_bytes(const uint8_t *bytes, size_t size, const WebPPicture *picture)
{
    const image_encoder *encoder = picture->custom_ptr;
    encoder->take(encoder->context, bytes, size);
    return !task_failed(encoder->task);
}

static int is_not_cancelled(int percent, const WebPPicture *picture)
{
    (void)percent;
    return progress_step(((const image_encoder *)picture->custom_ptr)->task, PROGRESS_UNCHANGED, 1);
}

/* Lossy WebP always subsamples, so data takes the near-lossless kind. */
static void finish(image_encoder *encoder)
{
    const image_spec *spec = &encoder->spec;
    const size_t texels = (size_t)spec->width * spec->height;
    WebPConfig config;
    WebPPicture picture;
    if (!WebPConfigPreset(&config, WEBP_PRESET_DEFAULT, (float)(COLOR_QUALITY + spec->finer)) ||
        !WebPPictureInit(&picture)) {
        encoding_failure(encoder, "libwebp is of another version");
        return;
    }
    config.method = COLOR_METHOD;
    config.exact = 1; /* filters read the colour of transparent texels too */
    if (spec->is_data && WebPConfigLosslessPreset(&config, LOSSLESS_EFFORT))
        config.near_lossless = NEAR_LOSSLESS;
    picture.use_argb = 1;
    picture.argb = encoder->state;
    picture.width = picture.argb_stride = (int)spec->width;
    picture.height = (int)spec->height;
    picture.writer = write_bytes;
    picture.progress_hook = is_not_cancelled;
    picture.custom_ptr = encoder;
    if (pool_make_room(&encoder->task->pool,
                       texels * (spec->is_data ? LOSSLESS_ENCODER_BYTES : LOSSY_ENCODER_BYTES)) &&
        !WebPEncode(&config, &picture))
        encoding_failure(encoder, picture.error_code <= VP8_ENC_ERROR_BITSTREAM_OUT_OF_MEMORY
                                      ? "out of memory"
                                      : "it has too much detail for WebP");
    WebPPictureFree(&picture);
}

const encoding_steps WEBP_ENCODING = {open_encoder, add_row, finish, NULL};
