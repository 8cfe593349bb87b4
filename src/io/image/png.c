#include "io/image/codec.h"
#include <png.h>
#include <string.h>

enum { ZLIB_LEVEL = 4, HURRIED_ZLIB_LEVEL = 3 };

static void ignore_warning(png_structp library, png_const_charp message)
{
    (void)library, (void)message;
}

/* libpng asks for a few bytes at a time, and each read of a span may open its file. */
typedef struct png_reader {
    decoding *decoding;
    png_structp library;
    png_infop header;
    size_t used, held;
    uint8_t buffer[CODEC_BUFFER_SIZE];
} png_reader;

static void escape_reading(png_structp library, png_const_charp message)
{
    decoding_problem(png_get_error_ptr(library), "cannot be decoded (%s)", message);
    png_longjmp(library, 1);
}

static void read_bytes(png_structp library, png_bytep to, size_t size)
{
    enum { HEADER_STEP = 4096 };
    png_reader *reader = png_get_io_ptr(library);
    while (size) {
        if (reader->used == reader->held) {
            reader->used = 0;
            reader->held = decoding_read(reader->decoding, reader->buffer,
                                         reader->decoding->is_probe ? HEADER_STEP : CODEC_BUFFER_SIZE);
        }
        if (!reader->held) {
            decoding_problem(reader->decoding, "is cut short");
            png_longjmp(library, 1);
        }
        const size_t step = reader->held - reader->used < size ? reader->held - reader->used : size;
        memcpy(to, reader->buffer + reader->used, step);
        reader->used += step;
        to += step;
        size -= step;
    }
}

/* An interlaced image is held whole, since each pass adds to every row. */
static void read_rows(png_structp library, decoding *decoding, int passes)
{
    const size_t row_size = 4 * (size_t)decoding->info.width, height = decoding->info.height;
    const size_t stride = passes > 1 && decoding->take ? row_size : 0;
    uint8_t *rows = arena_take(&decoding->task->scratch, stride ? height : 1, row_size);
    for (int pass = 1; pass <= passes; pass++)
        for (size_t y = 0; y < height && !task_failed(decoding->task); y++) {
            png_read_row(library, rows + y * stride, NULL);
            if (pass == passes)
                decoding_give_row(decoding, rows + y * stride);
        }
}

static void read_image(png_reader *reader)
{
    png_structp library = reader->library;
    png_infop header = reader->header;
    png_set_read_fn(library, reader, read_bytes);
    png_set_user_limits(library, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(library, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but the texels' own */
    png_read_info(library, header);
    reader->decoding->info =
        (image_info){png_get_image_width(library, header), png_get_image_height(library, header),
                     .has_alpha = png_get_color_type(library, header) & PNG_COLOR_MASK_ALPHA ||
                                  png_get_valid(library, header, PNG_INFO_tRNS)};
    if (!decoding_goes_on(reader->decoding))
        return;
    png_set_expand(library);
    png_set_scale_16(library);
    png_set_gray_to_rgb(library);
    png_set_add_alpha(library, 255, PNG_FILLER_AFTER);
    const int passes = png_set_interlace_handling(library);
    png_read_update_info(library, header);
    read_rows(library, reader->decoding, passes);
}

void decode_png(decoding *decoding)
{
    png_reader *reader = ARENA_NEW(&decoding->task->scratch, png_reader, 1);
    if (!reader)
        return;
    reader->decoding = decoding;
    reader->used = reader->held = 0;
    reader->library = png_create_read_struct(PNG_LIBPNG_VER_STRING, decoding, escape_reading, ignore_warning);
    reader->header = png_create_info_struct(reader->library);
    if (!reader->header)
        fail(&decoding->task->error, WHITTLE_NO_MEMORY, "%s: out of memory", decoding->bytes->path);
    else if (!setjmp(png_jmpbuf(reader->library)))
        read_image(reader);
    png_destroy_read_struct(&reader->library, &reader->header, NULL);
}

typedef struct png_writer {
    png_structp library;
    png_infop header;
} png_writer;

static void escape_writing(png_structp library, png_const_charp message)
{
    encoding_failure(png_get_error_ptr(library), message);
    png_longjmp(library, 1);
}

static void write_bytes(png_structp library, png_bytep bytes, size_t size)
{
    const image_encoder *encoder = png_get_io_ptr(library);
    encoder->take(encoder->context, bytes, size);
}

static void flush_nothing(png_structp library)
{
    (void)library;
}

static void write_header(image_encoder *encoder, png_structp library, png_infop header)
{
    const image_spec *spec = &encoder->spec;
    png_set_write_fn(library, encoder, write_bytes, flush_nothing);
    png_set_compression_level(library, spec->is_hurried ? HURRIED_ZLIB_LEVEL : ZLIB_LEVEL);
    if (spec->is_hurried)
        png_set_filter(library, PNG_FILTER_TYPE_BASE, PNG_FILTER_NONE);
    png_set_compression_buffer_size(library, CODEC_BUFFER_SIZE);
    png_set_IHDR(library, header, spec->width, spec->height, 8,
                 spec->has_alpha ? PNG_COLOR_TYPE_RGBA : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(library, header);
    if (!spec->has_alpha)
        png_set_filler(library, 0, PNG_FILLER_AFTER);
}

static void open_encoder(image_encoder *encoder)
{
    png_writer *writer = encoder->state = ARENA_NEW(&encoder->task->scratch, png_writer, 1);
    if (!writer)
        return;
    writer->library = png_create_write_struct(PNG_LIBPNG_VER_STRING, encoder, escape_writing, ignore_warning);
    writer->header = png_create_info_struct(writer->library);
    if (!writer->header)
        encoding_failure(encoder, "out of memory");
    else if (!setjmp(png_jmpbuf(writer->library)))
        write_header(encoder, writer->library, writer->header);
}

static void add_row(image_encoder *encoder, const uint8_t *row)
{
    const png_writer *writer = encoder->state;
    if (!setjmp(png_jmpbuf(writer->library)))
        png_write_row(writer->library, row);
}

static void finish(image_encoder *encoder)
{
    const png_writer *writer = encoder->state;
    if (!setjmp(png_jmpbuf(writer->library)))
        png_write_end(writer->library, NULL);
}

static void close_encoder(image_encoder *encoder)
{
    png_writer *writer = encoder->state;
    png_destroy_write_struct(&writer->library, &writer->header);
}

const encoding_steps PNG_ENCODING = {open_encoder, add_row, finish, close_encoder};
