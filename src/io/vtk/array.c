#include "io/vtk/array.h"
#include "io/numbers.h"
#include "io/text.h"
#include <inttypes.h>
#include <libdeflate.h>
#include <lz4.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>
#include <zlib.h>

enum { MOST_RATIO = 1032 }; /* deflate's limit; LZ4's is 255 */

/* A zlib block that is too long to hold. Some programs write each array as one. */
typedef struct inflater {
    z_stream stream;
    uint64_t block;
    unsigned char input[16384];
} inflater;

static const char *const TYPE_NAMES[NUMBER_TYPE_COUNT][3] = {{"Int8", "char", "signed_char"},
                                                             {"UInt8", "unsigned_char", "String"},
                                                             {"Int16", "short"},
                                                             {"UInt16", "unsigned_short"},
                                                             {"Int32", "int", "vtkIdType"},
                                                             {"UInt32", "unsigned_int"},
                                                             {"Float32", "float"},
                                                             {"Float64", "double"},
                                                             {"Int64", "long"},
                                                             {"UInt64", "unsigned_long"}};

const char *vtk_type_name(number_type type)
{
    return TYPE_NAMES[type][0];
}

bool vtk_type_named(const char *name, number_type *type)
{
    name += strncasecmp(name, "vtktype", strlen("vtktype")) ? 0 : strlen("vtktype");
    for (*type = 0; *type < NUMBER_TYPE_COUNT; ++*type)
        for (int i = 0; i < 3 && TYPE_NAMES[*type][i]; i++)
            if (!strcasecmp(name, TYPE_NAMES[*type][i]))
                return true;
    return false;
}

bool array_fail(const vtk_array *array, const char *format, ...)
{
    char cause[WHITTLE_MESSAGE_SIZE], name[sizeof array->name];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < sizeof name; i++) /* it goes to a terminal */
        name[i] = (char)(array->name[i] > 0 && array->name[i] < ' ' ? '?' : array->name[i]);
    return input_fail(array->scanner->input, "the array '%s' %s", name, cause);
}

static bool fail_short(const vtk_array *array)
{
    return array_fail(array, "is truncated, or its header is damaged");
}

static bool fail_block(const vtk_array *array)
{
    return array_fail(array, "has damaged compressed data");
}

/* All the bytes from `begin` to the array's end. */
static span bytes_from(const vtk_array *array, uint64_t begin)
{
    span bytes = span_of_input(array->scanner->input);
    begin = MIN(begin, array->end);
    bytes.base64 = array->form == VTK_BASE64;
    *(bytes.base64 ? &bytes.text_offset : &bytes.offset) = begin;
    bytes.size = bytes.base64 ? (array->end - begin) / 4 * 3 : array->end - begin;
    return bytes;
}

static bool read_header(const vtk_array *array, const span *header, uint64_t first, size_t count,
                        uint64_t *to)
{
    enum { STEP = 1024 };
    const size_t size = array->storage.header_size;
    char bytes[STEP * sizeof *to];
    if (first + count > header->size / size)
        return fail_short(array);
    for (size_t done = 0; done < count; done += STEP) {
        const value_column column = {bytes, MIN(count - done, STEP), size, 1,
                                     .type = size == 4 ? SCALAR_UINT32 : NUMBER_UINT64};
        if (!span_read(header, (first + done) * size, column.count * size, bytes,
                       array->scanner->input->error))
            return false;
        if (array->storage.is_swapped)
            column_swap_bytes(&column);
        column_to_longs(&column, to + done);
    }
    return true;
}

/* Base64 may start afresh after the header, which its padding then tells. */
static span bytes_after_header(const vtk_array *array, uint64_t size)
{
    const uint64_t text_end = array->begin + (size + 2) / 3 * 4;
    if (array->form == VTK_BASE64 && *scanner_view(array->scanner, text_end - 1, 1, &(size_t){0}) == '=')
        return bytes_from(array, text_end);
    span bytes = bytes_from(array, array->begin);
    span_part(&bytes, &bytes, size, bytes.size - size);
    return bytes;
}

static bool open_plain(vtk_array *array)
{
    const span all = bytes_from(array, array->begin);
    array->byte_count = all.size;
    if (array->storage.header_size && !read_header(array, &all, 0, 1, &array->byte_count))
        return false;
    array->bytes = bytes_after_header(array, array->storage.header_size);
    return array->byte_count <= array->bytes.size || fail_short(array);
}

/* The header has the count of blocks, their size, that of the last or 0, and each one's compressed size. */
static bool open_compressed(vtk_array *array)
{
    const span all = bytes_from(array, array->begin);
    const uint64_t size = array->storage.header_size;
    uint64_t header[3] = {0};
    if (!read_header(array, &all, 0, 3, header))
        return false;
    const uint64_t blocks = header[0], last = header[2] ? header[2] : header[1];
    if (!blocks)
        return true;
    if (blocks > all.size / size || !span_part(&array->sizes, &all, 3 * size, blocks * size) || !header[1] ||
        last > header[1] ||
        (double)(blocks - 1) * (double)header[1] + (double)last > MOST_RATIO * (double)all.size)
        return fail_short(array);
    array->block_size = blocks > 1 ? header[1] : last;
    array->byte_count = (blocks - 1) * array->block_size + last;
    array->bytes = bytes_after_header(array, (3 + blocks) * size);
    return array->storage.codec == VTK_ZLIB || array->block_size <= VTK_MAX_BLOCK ||
           array_fail(array, "has LZ4 blocks past the limit of %d MiB", VTK_MAX_BLOCK >> 20);
}

bool array_open(vtk_array *array)
{
    if (array->begin > array->end)
        return fail_short(array);
    if (array->form == VTK_TEXT) {
        array->next_offset = array->begin;
        array->count = scanner_count(array->scanner, array->begin, array->end);
    } else if (array->storage.codec ? open_compressed(array) : open_plain(array)) {
        array->count = array->byte_count / number_size(array->type);
    }
    return !task_failed(array->scanner->task);
}

void array_close(vtk_array *array)
{
    if (array->inflater)
        inflateEnd(&array->inflater->stream);
    free(array->inflater);
    array->inflater = NULL;
}

/* The compressed bytes of a block. */
static bool find_block(vtk_array *array, uint64_t block, span *packed)
{
    uint64_t sizes[1024];
    if (block < array->next)
        array->next = array->next_offset = 0;
    for (;;) {
        const size_t count = MIN(block + 1 - array->next, sizeof sizes / sizeof *sizes);
        if (!read_header(array, &array->sizes, array->next, count, sizes))
            return false;
        for (size_t i = 0; i < count; i++, array->next++, array->next_offset += packed->size) {
            if (!span_part(packed, &array->bytes, array->next_offset, sizes[i]))
                return fail_short(array);
            if (array->next == block)
                return true;
        }
    }
}

/* Inflates `size` more bytes. With `is_last` the stream must end there, which checks its sum. */
static bool inflate_more(vtk_array *array, const span *packed, char *to, size_t size, bool is_last)
{
    z_stream *stream = &array->inflater->stream;
    stream->next_out = (unsigned char *)to;
    stream->avail_out = (unsigned)size;
    int status = Z_OK;
    while (status == Z_OK && (stream->avail_out || is_last)) {
        if (!stream->avail_in) {
            stream->next_in = array->inflater->input;
            stream->avail_in = (unsigned)MIN(packed->size - stream->total_in, sizeof array->inflater->input);
            if (!span_read(packed, stream->total_in, stream->avail_in, stream->next_in,
                           array->scanner->input->error))
                return false;
        }
        status = inflate(stream, Z_NO_FLUSH);
    }
    return (!stream->avail_out && status == (is_last ? Z_STREAM_END : Z_OK)) || fail_block(array);
}

/* A part of one block. */
typedef struct block_range {
    uint64_t block, block_size, skipped;
    size_t size;
    span packed;
} block_range;

static bool read_stream(vtk_array *array, const block_range *range, char *to)
{
    if (array->inflater &&
        (array->inflater->block != range->block || array->inflater->stream.total_out > range->skipped))
        array_close(array);
    if (!array->inflater) {
        array->inflater = calloc(1, sizeof *array->inflater);
        if (!array->inflater || inflateInit(&array->inflater->stream) != Z_OK) {
            fail(array->scanner->input->error, WHITTLE_NO_MEMORY, "out of memory");
            return false;
        }
        array->inflater->block = range->block;
    }
    char unwanted[32768];
    for (uint64_t left; (left = range->skipped - array->inflater->stream.total_out);)
        if (!progress_step(array->scanner->task, PROGRESS_UNCHANGED, 1) ||
            !inflate_more(array, &range->packed, unwanted, MIN(left, sizeof unwanted), false))
            return false;
    return inflate_more(array, &range->packed, to, range->size,
                        range->skipped + range->size == range->block_size);
}

static bool read_block(vtk_array *array, const block_range *range, struct libdeflate_decompressor *zlib,
                       char *to)
{
    const size_t size = range->block_size, packed_size = range->packed.size;
    if (packed_size > size + size / 4 + 1024) /* more than either codec can need */
        return fail_block(array);
    arena *scratch = &array->scanner->task->scratch;
    const arena_mark mark = arena_save(scratch);
    char *packed = ARENA_NEW(scratch, char, packed_size);
    char *whole = range->size == size ? to : ARENA_NEW(scratch, char, size);
    if (!packed || !whole || !span_read(&range->packed, 0, packed_size, packed, scratch->error))
        return false;
    if (zlib ? libdeflate_zlib_decompress(zlib, packed, packed_size, whole, size, NULL) != LIBDEFLATE_SUCCESS
             : LZ4_decompress_safe(packed, whole, (int)packed_size, (int)size) != (int)size)
        return fail_block(array);
    if (whole != to)
        memcpy(to, whole + range->skipped, range->size);
    arena_restore(scratch, mark);
    return true;
}

static bool read_compressed(vtk_array *array, uint64_t offset, size_t size, char *to)
{
    struct libdeflate_decompressor *zlib = NULL;
    if (array->storage.codec == VTK_ZLIB && !(zlib = libdeflate_alloc_decompressor()))
        fail(array->scanner->input->error, WHITTLE_NO_MEMORY, "out of memory");
    for (size_t done = 0; done < size && !task_failed(array->scanner->task);) {
        block_range range = {(offset + done) / array->block_size,
                             .skipped = (offset + done) % array->block_size};
        range.block_size = MIN(array->block_size, array->byte_count - range.block * array->block_size);
        range.size = MIN(range.block_size - range.skipped, size - done);
        if (find_block(array, range.block, &range.packed) && range.block_size > VTK_MAX_BLOCK)
            read_stream(array, &range, to + done);
        else if (!task_failed(array->scanner->task))
            read_block(array, &range, zlib, to + done);
        done += range.size;
    }
    libdeflate_free_decompressor(zlib);
    return !task_failed(array->scanner->task);
}

/* Copies whole words from where reading has come to, as one line. Gives its end, or NULL on failure. */
static char *copy_words(vtk_array *array, size_t wanted, char *line)
{
    enum { LONGEST_WORD = 1024, USUAL_WORD = 24 };
    const uint64_t left = array->end - array->next_offset;
    const size_t most = MIN(MIN(LONGEST_WORD + USUAL_WORD * wanted, SCANNER_WINDOW), left);
    size_t size = 0;
    const char *text = scanner_view(array->scanner, array->next_offset, most, &size);
    size = MIN(size, most);
    for (size_t i = 0; i < size; i++)
        line[i] = (char)(is_separator(text[i]) ? ' ' : text[i]);
    while (most < left && size && line[size - 1] != ' ')
        size--;
    memcpy(line + size, " \n\0\0\0\0\0\0\0", 2 + TEXT_PADDING);
    return size || array_fail(array, "has a word that is no number") ? line + size + 2 : NULL;
}

/* Several times as fast as reading them as reals. */
static size_t read_integers(const char **at, double *values, size_t most)
{
    size_t count = 0;
    int64_t value = 0;
    for (const char *next = skip_blanks(*at);
         count < most && read_padded_integer(&next, &value) && *next == ' '; *at = next = skip_blanks(next))
        values[count++] = (double)value;
    return count;
}

static bool read_text(vtk_array *array, uint64_t first, size_t count, double *values)
{
    scanner *scanner = array->scanner;
    if (first != array->next)
        array->next_offset = first > array->next
                                 ? scanner_skip(scanner, array->next_offset, first - array->next)
                                 : scanner_skip(scanner, array->begin, first);
    array->next = first + count;
    char *line = ARENA_NEW(&scanner->task->scratch, char, SCANNER_WINDOW + 2 + TEXT_PADDING);
    for (size_t done = 0; line && done < count;) {
        const char *at = line, *end = copy_words(array, count - done, line);
        if (!end)
            return false;
        if (!number_is_real(array->type))
            done += read_integers(&at, values + done, count - done);
        done += read_coordinates(&at, end, values + done, count - done, &array->needs_doubles);
        array->next_offset += (uint64_t)(MIN(at, end - 2) - line);
        if (done < count && *at != '\n')
            return text_fail_number(&(text_block){scanner->input, at, end, array->next_offset}, at,
                                    "a number");
    }
    return line != NULL;
}

value_column array_read(vtk_array *array, uint64_t first, size_t count)
{
    task *task = array->scanner->task;
    const number_type type = array->form == VTK_TEXT ? SCALAR_FLOAT64 : array->type;
    const size_t size = number_size(type);
    if (first > array->count || count > array->count - first)
        array_fail(array, "has only %" PRIu64 " values, where %" PRIu64 " are needed", array->count,
                   first + count);
    char *values = task_failed(task) ? NULL : arena_take(&task->scratch, count, size);
    const value_column column = {values, count, size, 1, .type = type};
    if (!values || !(array->form == VTK_TEXT ? read_text(array, first, count, (double *)values)
                     : array->storage.codec
                         ? read_compressed(array, first * size, count * size, values)
                         : span_read(&array->bytes, first * size, count * size, values, &task->error)))
        return (value_column){0};
    if (array->form != VTK_TEXT && array->storage.is_swapped)
        column_swap_bytes(&column);
    return column;
}

uint64_t *array_read_longs(vtk_array *array, uint64_t first, size_t count)
{
    const value_column column = array_read(array, first, count);
    if (!column.values || column.type >= NUMBER_INT64)
        return (uint64_t *)column.values;
    uint64_t *longs = ARENA_NEW(&array->scanner->task->scratch, uint64_t, count);
    if (longs)
        column_to_longs(&column, longs);
    return longs;
}

double *array_read_doubles(vtk_array *array, uint64_t first, size_t count)
{
    const value_column column = array_read(array, first, count);
    if (!column.values || column.type == SCALAR_FLOAT64)
        return (double *)column.values;
    double *doubles = ARENA_NEW(&array->scanner->task->scratch, double, count);
    if (doubles)
        column_to_doubles(&column, doubles, 1);
    return doubles;
}
