/* JPEG through libjpeg-turbo's own interface: TurboJPEG's would need the whole image in memory. */
#include "io/image/codec.h"
#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

enum {
    MOST_SCANS = 256, /* encoders write about ten, and each is a pass over the whole image */
    COLOR_QUALITY = 88,
    DATA_QUALITY = 92,
    MOST_OPTIMIZED_TEXELS = 1 << 22 /* fitting the Huffman tables holds up to six bytes a texel */
};

/* libjpeg reports an error by a call that must not return. */
typedef struct jpeg_escape {
    struct jpeg_error_mgr manager;
    jmp_buf place;
    char message[JMSG_LENGTH_MAX];
} jpeg_escape;

static _Noreturn void escape(j_common_ptr library)
{
    jpeg_escape *way = (jpeg_escape *)library->err;
    way->manager.format_message(library, way->message);
    longjmp(way->place, 1);
}

/* After most warnings libjpeg makes up grey texels. Those let pass here are oddities of real cameras. */
static void escape_on_damage(j_common_ptr library, int level)
{
    const int code = library->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM &&
        code != JWRN_NOT_SEQUENTIAL)
        escape(library);
}

static struct jpeg_error_mgr *escape_open(jpeg_escape *way)
{
    jpeg_std_error(&way->manager);
    way->manager.error_exit = escape;
    way->manager.emit_message = escape_on_damage;
    return &way->manager;
}

typedef struct jpeg_reader {
    struct jpeg_decompress_struct library;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr monitor;
    jpeg_escape escape;
    decoding *decoding;
    JOCTET buffer[CODEC_BUFFER_SIZE];
} jpeg_reader;

static void leave_source(j_decompress_ptr library)
{
    (void)library;
}

static boolean fill_source(j_decompress_ptr library)
{
    enum { HEADER_STEP = 4096 };
    jpeg_reader *reader = (jpeg_reader *)library;
    reader->source.next_input_byte = reader->buffer;
    reader->source.bytes_in_buffer = decoding_read(
        reader->decoding, reader->buffer, reader->decoding->is_probe ? HEADER_STEP : CODEC_BUFFER_SIZE);
    if (!reader->source.bytes_in_buffer) {
        decoding_problem(reader->decoding, "is cut short");
        longjmp(reader->escape.place, 1);
    }
    return TRUE;
}

static void skip_source(j_decompress_ptr library, long count)
{
    jpeg_reader *reader = (jpeg_reader *)library;
    const size_t size = count > 0 ? (size_t)count : 0, held = reader->source.bytes_in_buffer;
    const size_t within = size < held ? size : held;
    reader->source.next_input_byte += within;
    reader->source.bytes_in_buffer -= within;
    reader->decoding->position += size - within;
}

static void limit_scans(j_common_ptr library)
{
    jpeg_reader *reader = (jpeg_reader *)library;
    if (reader->library.input_scan_number > MOST_SCANS) {
        decoding_problem(reader->decoding, "has over %d scans", MOST_SCANS);
        longjmp(reader->escape.place, 1);
    }
}

/* Adobe's programs, and those that follow them, store the light that each ink leaves. */
static void inks_to_color(uint8_t *row, size_t width, bool is_inverted)
{
    const int flip = is_inverted ? 0 : 255;
    for (uint8_t *texel = row; texel < row + 4 * width; texel += 4) {
        for (int channel = 0; channel < 3; channel++)
            texel[channel] = (uint8_t)(((texel[channel] ^ flip) * (texel[3] ^ flip) + 127) / 255);
        texel[3] = 255;
    }
}

/* A progressive file is held whole, as coefficients. */
static size_t held_bytes(j_decompress_ptr library)
{
    size_t blocks = 0;
    for (int i = 0; jpeg_has_multiple_scans(library) && i < library->num_components; i++)
        blocks += (size_t)library->comp_info[i].width_in_blocks * library->comp_info[i].height_in_blocks;
    return blocks * sizeof(JBLOCK);
}

static void read_image(jpeg_reader *reader)
{
    j_decompress_ptr library = &reader->library;
    decoding *decoding = reader->decoding;
    jpeg_create_decompress(library);
    reader->source = (struct jpeg_source_mgr){
        NULL, 0, leave_source, fill_source, skip_source, jpeg_resync_to_restart, leave_source};
    reader->monitor = (struct jpeg_progress_mgr){.progress_monitor = limit_scans};
    library->src = &reader->source;
    library->progress = &reader->monitor;
    jpeg_read_header(library, TRUE);
    decoding->info = (image_info){library->image_width, library->image_height, 3, .is_lossy = true};
    if (!decoding_goes_on(decoding))
        return;
    const bool has_inks = library->out_color_space == JCS_CMYK;
    library->out_color_space = has_inks ? JCS_CMYK : JCS_EXT_RGBA;
    library->scale_denom = 1U << decoding->reduction;
    uint8_t *row = arena_take(&decoding->task->scratch, library->image_width, 4);
    if (!row || !pool_make_room(&decoding->task->pool, held_bytes(library)))
        return;
    jpeg_start_decompress(library);
    do {
        jpeg_read_scanlines(library, &row, 1);
        if (has_inks)
            inks_to_color(row, library->output_width, library->saw_Adobe_marker);
    } while (decoding_give_row(decoding, row) && library->output_scanline < library->output_height);
}

void decode_jpeg(decoding *decoding)
{
    jpeg_reader *reader = ARENA_NEW(&decoding->task->scratch, jpeg_reader, 1);
    if (!reader)
        return;
    reader->library = (struct jpeg_decompress_struct){.err = escape_open(&reader->escape)};
    reader->escape.message[0] = '\0';
    reader->decoding = decoding;
    if (!setjmp(reader->escape.place))
        read_image(reader);
    else if (reader->escape.manager.msg_code == JERR_OUT_OF_MEMORY)
        fail(&decoding->task->error, WHITTLE_NO_MEMORY, "%s: out of memory", decoding->bytes->path);
    else
        decoding_problem(decoding, "cannot be decoded (%s)", reader->escape.message);
    jpeg_destroy_decompress(&reader->library);
}

typedef struct jpeg_writer {
    struct jpeg_compress_struct library;
    struct jpeg_destination_mgr destination;
    jpeg_escape escape;
    image_encoder *encoder;
    JOCTET buffer[CODEC_BUFFER_SIZE];
} jpeg_writer;

static void reset_destination(j_compress_ptr library)
{
    library->dest->next_output_byte = ((jpeg_writer *)library)->buffer;
    library->dest->free_in_buffer = CODEC_BUFFER_SIZE;
}

static void flush_destination(j_compress_ptr library)
{
    const jpeg_writer *writer = (jpeg_writer *)library;
    writer->encoder->take(writer->encoder->context, writer->buffer,
                          CODEC_BUFFER_SIZE - library->dest->free_in_buffer);
}

static boolean empty_destination(j_compress_ptr library)
{
    library->dest->free_in_buffer = 0; /* libjpeg does not keep it up to date */
    flush_destination(library);
    reset_destination(library);
    return TRUE;
}

static void start_image(jpeg_writer *writer, const uint8_t *unused)
{
    (void)unused;
    j_compress_ptr library = &writer->library;
    const image_spec *spec = &writer->encoder->spec;
    const size_t texels = (size_t)spec->width * spec->height;
    jpeg_create_compress(library);
    writer->destination =
        (struct jpeg_destination_mgr){NULL, 0, reset_destination, empty_destination, flush_destination};
    library->dest = &writer->destination;
    library->image_width = spec->width;
    library->image_height = spec->height;
    library->input_components = 4;
    library->in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(library);
    jpeg_set_quality(library, spec->is_data ? DATA_QUALITY : COLOR_QUALITY + spec->finer, TRUE);
    library->comp_info[0].h_samp_factor = library->comp_info[0].v_samp_factor = spec->is_data ? 1 : 2;
    library->optimize_coding = !spec->is_hurried && texels <= MOST_OPTIMIZED_TEXELS;
    if (pool_make_room(&writer->encoder->task->pool,
                       library->optimize_coding ? (spec->is_data ? 6 : 3) * texels : 0))
        jpeg_start_compress(library, TRUE);
}

static void write_row(jpeg_writer *writer, const uint8_t *row)
{
    jpeg_write_scanlines(&writer->library, &(JSAMPROW){(JSAMPROW)row}, 1);
}

static void end_image(jpeg_writer *writer, const uint8_t *unused)
{
    (void)unused;
    jpeg_finish_compress(&writer->library);
}

static void guarded(void (*step)(jpeg_writer *, const uint8_t *), jpeg_writer *writer, const uint8_t *row)
{
    if (setjmp(writer->escape.place))
        encoding_failure(writer->encoder, writer->escape.message);
    else
        step(writer, row);
}

static void open_encoder(image_encoder *encoder)
{
    jpeg_writer *writer = encoder->state = ARENA_NEW(&encoder->task->scratch, jpeg_writer, 1);
    if (!writer)
        return;
    writer->library = (struct jpeg_compress_struct){.err = escape_open(&writer->escape)};
    writer->encoder = encoder;
    guarded(start_image, writer, NULL);
}

static void add_row(image_encoder *encoder, const uint8_t *row)
{
    guarded(write_row, encoder->state, row);
}

static void finish(image_encoder *encoder)
{
    guarded(end_image, encoder->state, NULL);
}

static void close_encoder(image_encoder *encoder)
{
    jpeg_destroy_compress(encoder->state);
}

const encoding_steps JPEG_ENCODING = {open_encoder, add_row, finish, close_encoder};
