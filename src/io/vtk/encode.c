#include "io/vtk/encode.h"
#include "io/numbers.h"
#include "store/prefix_sum.h"
#include <libdeflate.h>
#include <lz4.h>
#include <math.h>
#include <nettle/base64.h>
#include <sys/param.h>

enum { BLOCK = 32768, SLAB_BLOCKS = 6, SLAB = SLAB_BLOCKS * BLOCK }; /* the first is VTK's own */
enum { ZLIB_LEVEL = 1 };

static uint64_t slab_bin(uint32_t stream, uint64_t slab)
{
    return (uint64_t)stream << 32 | slab;
}

void slabs_put(task *task, store *slabs, uint32_t stream, uint64_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0, part = 0; done < size; done += part) {
        const uint64_t slab = (offset + done) / SLAB, within = (offset + done) % SLAB;
        part = MIN(size - done, SLAB - within);
        store_put_copy(slabs, (int)((stream + slab) % (uint64_t)task->comm.size), slab_bin(stream, slab),
                       within, (const char *)bytes + done, part);
    }
}

/* Its `index` is a slab of this rank's. */
static work_loop loop_over_slabs(task *task, slab_array array)
{
    const uint64_t ranks = (uint64_t)task->comm.size;
    const uint64_t first = ((uint64_t)task->comm.rank + ranks - array.stream % ranks) % ranks;
    return loop_over(task, (share){first, howmany(array.size, SLAB)}, ranks, NO_PROGRESS);
}

/* It is empty after a failure. */
static record take_slab(task *task, slab_array array, uint64_t slab)
{
    record whole = {slab, 0, ARENA_NEW(&task->scratch, char, SLAB)};
    const record_list parts =
        store_read(array.slabs, slab_bin(array.stream, slab), STORE_CONSUME, &task->scratch);
    for (size_t i = 0; whole.bytes && i < parts.count; whole.size += parts.items[i++].size)
        memcpy((char *)whole.bytes + whole.size, parts.items[i].bytes, parts.items[i].size);
    return whole;
}

static void write_bytes(output *output, slab_array array, bool as_base64, uint64_t *offset)
{
    task *task = output->task;
    for (work_loop at = loop_over_slabs(task, array); loop_next(&at);) {
        const record slab = take_slab(task, array, at.index);
        char *text = as_base64 ? ARENA_NEW(&task->scratch, char, BASE64_ENCODE_RAW_LENGTH(slab.size)) : NULL;
        if (text) {
            base64_encode_raw(text, slab.size, slab.bytes);
            output_write(output, text, BASE64_ENCODE_RAW_LENGTH(slab.size),
                         *offset + at.index * SLAB / 3 * 4);
        } else {
            output_write(output, slab.bytes, slab.size, *offset + at.index * SLAB);
        }
    }
    *offset += as_base64 ? BASE64_ENCODE_RAW_LENGTH(array.size) : array.size;
}

static char *print_value(char *to, double value, number_type type)
{
    if (number_is_real(type))
        return write_coordinates(to, &value, 1, type == SCALAR_FLOAT64);
    *to++ = ' ';
    *to = '-';
    return write_integer(to + (value < 0), (uint64_t)fabs(value));
}

static void write_text(output *output, slab_array array, uint64_t *offset)
{
    task *task = output->task;
    const size_t size = number_size(array.type);
    store *texts = store_create(task);
    for (work_loop at = loop_over_slabs(task, array); loop_next(&at);) {
        const record slab = take_slab(task, array, at.index);
        /* With its blank and a line's end, no value has more than seven characters for each byte. */
        char *text = ARENA_NEW(&task->scratch, char, 7 * slab.size + NUMBER_TEXT_SIZE), *end = text;
        for (size_t done = 0; text && done < slab.size; done += size) {
            end = print_value(end, number_at((const char *)slab.bytes + done, array.type, false), array.type);
            *end = '\n';
            end += ((at.index * SLAB + done) / size + 1) % array.per_line == 0;
        }
        store_put_copy(texts, task->comm.rank, at.index, 0, text, (size_t)(end - text));
    }
    output_write_chunks(output, texts, offset);
    store_destroy(texts);
}

enum { HEADER_STREAM, DATA_STREAM, HEADER_WORDS = 3 };

typedef struct compressor {
    task *task;
    struct libdeflate_compressor *zlib; /* NULL for LZ4 */
    store *packed;                      /* this rank's slabs, compressed */
    store *streams;
} compressor;

/* Gives the size that it has then. */
static size_t compress_slab(const compressor *compressor, record slab)
{
    enum { BOUND = BLOCK + BLOCK / 8 }; /* more than either codec can need */
    task *task = compressor->task;
    char *packed = ARENA_NEW(&task->scratch, char, (size_t)SLAB_BLOCKS *BOUND);
    uint64_t sizes[SLAB_BLOCKS];
    size_t count = 0, total = 0;
    for (; packed && count * BLOCK < slab.size; total += sizes[count++]) {
        const char *block = (const char *)slab.bytes + count * BLOCK;
        const size_t size = MIN(slab.size - count * BLOCK, BLOCK);
        sizes[count] = compressor->zlib
                           ? libdeflate_zlib_compress(compressor->zlib, block, size, packed + total, BOUND)
                           : (size_t)LZ4_compress_default(block, packed + total, (int)size, BOUND);
    }
    slabs_put(task, compressor->streams, HEADER_STREAM,
              (HEADER_WORDS + slab.order * SLAB_BLOCKS) * sizeof *sizes, sizes, count * sizeof *sizes);
    store_put_copy(compressor->packed, task->comm.rank, slab.order, 0, packed, total);
    return total;
}

/* Collective. Fills the two streams, and gives the size of the second. */
static uint64_t compress_array(const compressor *compressor, slab_array array)
{
    task *task = compressor->task;
    const uint64_t header[HEADER_WORDS] = {howmany(array.size, BLOCK), BLOCK, array.size % BLOCK};
    if (task->comm.rank == 0)
        slabs_put(task, compressor->streams, HEADER_STREAM, 0, header, sizeof header);
    keyed *places = ARENA_NEW(&task->scratch, keyed, array.size / SLAB / (uint64_t)task->comm.size + 1);
    size_t count = 0;
    for (work_loop at = loop_over_slabs(task, array); loop_next(&at) && places;)
        places[count++] = (keyed){at.index, compress_slab(compressor, take_slab(task, array, at.index))};
    store_seal(compressor->packed);
    const uint64_t total = prefix_sum(task, places, count);
    for (work_loop at = loop_over(task, (share){0, count}, 1, NO_PROGRESS); loop_next(&at) && places;) {
        const record_list found =
            store_read(compressor->packed, places[at.index].key, STORE_CONSUME, &task->scratch);
        if (found.count)
            slabs_put(task, compressor->streams, DATA_STREAM, places[at.index].value, found.items->bytes,
                      found.items->size);
    }
    store_exchange(task, compressor->streams);
    return total;
}

static void write_compressed(output *output, slab_array array, uint64_t *offset)
{
    task *task = output->task;
    const arena_mark mark = arena_save(&task->scratch);
    compressor compressor = {task, NULL, store_create(task), store_create(task)};
    if (output->options->compression == WHITTLE_COMPRESSION_ZLIB &&
        !(compressor.zlib = libdeflate_alloc_compressor(ZLIB_LEVEL)))
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
    const uint64_t size = compress_array(&compressor, array);
    const uint64_t header_size = (HEADER_WORDS + howmany(array.size, BLOCK)) * sizeof(uint64_t);
    const bool as_base64 = output->options->encoding != WHITTLE_ENCODING_RAW;
    write_bytes(output, (slab_array){compressor.streams, HEADER_STREAM, .size = header_size}, as_base64,
                offset);
    write_bytes(output, (slab_array){compressor.streams, DATA_STREAM, .size = size}, as_base64, offset);
    libdeflate_free_compressor(compressor.zlib);
    store_destroy(compressor.packed);
    store_destroy(compressor.streams);
    arena_restore(&task->scratch, mark);
}

void write_slabs(output *output, slab_array array, uint64_t *offset)
{
    if (output->options->encoding == WHITTLE_ENCODING_ASCII)
        write_text(output, array, offset);
    else if (output->options->compression)
        write_compressed(output, array, offset);
    else
        write_bytes(output, array, output->options->encoding != WHITTLE_ENCODING_RAW, offset);
}
