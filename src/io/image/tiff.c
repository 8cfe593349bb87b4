/* The first image of a TIFF file, a strip or a row of tiles at a time. */
#include "io/image/codec.h"
#include <stdio.h>
#include <tiffio.h>

static tmsize_t read_bytes(thandle_t handle, void *to, tmsize_t size)
{
    decoding *decoding = handle;
    const size_t found = decoding_read(decoding, to, (size_t)size);
    decoding->met_end |= found < (size_t)size;
    return (tmsize_t)found;
}

static tmsize_t refuse_writing(thandle_t handle, void *bytes, tmsize_t size)
{
    (void)handle, (void)bytes, (void)size;
    return -1;
}

static toff_t size_of_file(thandle_t handle)
{
    return ((decoding *)handle)->bytes->size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence)
{
    decoding *decoding = handle;
    decoding->position = offset + (whence == SEEK_CUR   ? decoding->position
                                   : whence == SEEK_END ? size_of_file(handle)
                                                        : 0);
    return decoding->position;
}

static int close_nothing(thandle_t handle)
{
    (void)handle;
    return 0;
}

/* The first error since it was cleared. Some are of tags that do not matter, so results decide. */
typedef struct tiff_message {
    char text[1024]; /* the size that TIFFRGBAImageBegin needs */
} tiff_message;

static int __attribute__((format(printf, 4, 0)))
note_message(TIFF *file, void *message, const char *module, const char *format, va_list arguments)
{
    (void)file, (void)module;
    tiff_message *kept = message;
    if (kept && !kept->text[0])
        vsnprintf(kept->text, sizeof kept->text, format, arguments);
    return 1;
}

/* libtiff multiplies colours by a straight alpha, and so loses those of transparent texels. Told that they
 * are multiplied already, it copies them. Gives whether they truly are. */
static bool pass_alpha_through(TIFF *file)
{
    enum { MOST_EXTRA_SAMPLES = 16 };
    uint16_t count = 0, *kinds = NULL;
    if (!TIFFGetField(file, TIFFTAG_EXTRASAMPLES, &count, &kinds) || !count)
        return false;
    if (kinds[0] != EXTRASAMPLE_UNASSALPHA || count > MOST_EXTRA_SAMPLES)
        return kinds[0] != EXTRASAMPLE_UNSPECIFIED;
    TIFFSetField(file, TIFFTAG_EXTRASAMPLES, count, (uint16_t[MOST_EXTRA_SAMPLES]){EXTRASAMPLE_ASSOCALPHA});
    return false;
}

static void unpack_row(uint32_t *texels, size_t width, bool is_multiplied)
{
    uint8_t *bytes = (uint8_t *)texels;
    for (size_t x = 0; x < width; x++) {
        const uint32_t packed = texels[x], alpha = TIFFGetA(packed);
        for (size_t channel = 0; channel < 4; channel++) {
            uint32_t value = packed >> 8 * channel & 255;
            if (is_multiplied && channel < 3 && alpha)
                value = value < alpha ? (255 * value + alpha / 2) / alpha : 255;
            bytes[4 * x + channel] = (uint8_t)value;
        }
    }
}

/* False if libtiff fails. */
static bool read_rows(decoding *decoding, TIFFRGBAImage *image, bool is_multiplied)
{
    TIFF *file = image->tif;
    const uint32_t width = image->width, height = image->height;
    const bool is_tiled = TIFFIsTiled(file);
    uint32_t band = height;
    TIFFGetFieldDefaulted(file, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &band);
    band = band && band < height ? band : height;
    /* A strip is held as it is stored, and once decompressed. */
    const uint64_t held = 2 * (is_tiled ? TIFFTileSize64(file) : TIFFStripSize64(file));
    if (held > 16 * (uint64_t)IMAGE_MOST_TEXELS)
        return false;
    uint32_t *texels = ARENA_NEW(&decoding->task->scratch, uint32_t, (size_t)width * band);
    if (!texels || !pool_make_room(&decoding->task->pool, image->isContig ? held : 4 * held))
        return true;
    image->req_orientation = image->orientation;
    for (uint32_t top = 0; top < height && !task_failed(decoding->task); top += band) {
        const uint32_t count = height - top < band ? height - top : band;
        image->row_offset = (int)top;
        if (!TIFFRGBAImageGet(image, texels, width, count))
            return false;
        for (size_t y = 0; y < count && !task_failed(decoding->task); y++) {
            unpack_row(texels + y * width, width, is_multiplied);
            decoding_give_row(decoding, (const uint8_t *)(texels + y * width));
        }
    }
    return true;
}

static bool read_image(decoding *decoding, TIFF *file, tiff_message *message)
{
    const bool is_multiplied = pass_alpha_through(file);
    TIFFRGBAImage image;
    message->text[0] = '\0';
    if (!TIFFRGBAImageBegin(&image, file, 1, message->text))
        return false;
    decoding->info = (image_info){image.width, image.height, .has_alpha = image.alpha != 0};
    const bool is_grey =
        image.photometric == PHOTOMETRIC_MINISBLACK || image.photometric == PHOTOMETRIC_MINISWHITE;
    const bool drops_alpha =
        image.alpha && image.photometric != PHOTOMETRIC_RGB && !(is_grey && image.bitspersample == 8);
    if (drops_alpha)
        decoding_problem(decoding, "has an alpha channel that libtiff would drop");
    const bool is_read =
        drops_alpha || !decoding_goes_on(decoding) || read_rows(decoding, &image, is_multiplied);
    TIFFRGBAImageEnd(&image);
    return is_read;
}

void decode_tiff(decoding *decoding)
{
    tiff_message message = {""};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) {
        fail(&decoding->task->error, WHITTLE_NO_MEMORY, "%s: out of memory", decoding->bytes->path);
        return;
    }
    TIFFOpenOptionsSetErrorHandlerExtR(options, note_message, &message);
    TIFFOpenOptionsSetWarningHandlerExtR(options, note_message, NULL);
    TIFF *file = TIFFClientOpenExt("TIFF", "rm", decoding, read_bytes, refuse_writing, seek, close_nothing,
                                   size_of_file, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    const bool is_read = file && read_image(decoding, file, &message);
    if (!is_read && decoding->met_end)
        decoding_problem(decoding, "is cut short");
    else if (!is_read)
        decoding_problem(decoding, "cannot be decoded (%.120s)", message.text[0] ? message.text : "damaged");
    if (file)
        TIFFClose(file);
}
