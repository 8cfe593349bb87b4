#include "io/gltf/meshopt_khr.h"
#include <math.h>
#include <string.h>

enum { GROUP = 16, BLOCK_BYTES = 8192, MAX_BLOCK_ELEMENTS = 256, LEAST_TAIL = 24, CHANNEL_SIZE = 4 };
enum { CONTROL_NARROW, CONTROL_WIDE, CONTROL_ZERO, CONTROL_LITERAL };
enum { CHANNEL_BYTES, CHANNEL_SHORTS, CHANNEL_XOR };

typedef struct stream {
    const uint8_t *at, *end;
} stream;

/* NULL past the end. */
static const uint8_t *take(stream *stream, size_t size)
{
    if ((size_t)(stream->end - stream->at) < size)
        return NULL;
    stream->at += size;
    return stream->at - size;
}

static unsigned two_bits(const uint8_t *packed, size_t index)
{
    return packed[index / 4] >> (index % 4 * 2) & 3;
}

/* A value with all its bits set stands for a whole byte, which follows the group. */
static bool unpack_group(stream *stream, unsigned bits, uint8_t to[GROUP])
{
    const uint8_t *packed = take(stream, bits * GROUP / 8);
    if (!packed)
        return false;
    const unsigned sentinel = (1u << bits) - 1;
    for (unsigned i = 0; i < GROUP; i++) {
        const unsigned place = i * bits % 8, shift = bits == 1 ? place : 8 - bits - place;
        to[i] = bits ? (uint8_t)(packed[i * bits / 8] >> shift & sentinel) : 0;
        if (bits % 8 == 0 || to[i] != sentinel)
            continue;
        const uint8_t *whole = take(stream, 1);
        if (!whole)
            return false;
        to[i] = *whole;
    }
    return true;
}

/* The deltas of one byte of each of a block's elements. */
static bool unpack_deltas(stream *stream, unsigned control, size_t count, uint8_t to[MAX_BLOCK_ELEMENTS])
{
    static const unsigned widths[] = {0, 1, 2, 4, 8};
    if (control == CONTROL_ZERO) {
        memset(to, 0, count);
        return true;
    }
    const size_t groups = (count + GROUP - 1) / GROUP;
    const uint8_t *head = take(stream, control == CONTROL_LITERAL ? count : (groups + 3) / 4);
    if (!head)
        return false;
    if (control == CONTROL_LITERAL) {
        memcpy(to, head, count);
        return true;
    }
    for (size_t group = 0; group < groups; group++)
        if (!unpack_group(stream, widths[control + two_bits(head, group)], to + group * GROUP))
            return false;
    return true;
}

/* Adds zigzag deltas to each part of `bits` bits in a word. */
static inline uint32_t add_zigzags(uint32_t word, uint32_t deltas, unsigned bits)
{
    const uint32_t mask = (1u << bits) - 1;
    uint32_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += bits) {
        const uint32_t delta = deltas >> shift & mask;
        sum |= (((word >> shift) + (delta & 1 ? ~(delta >> 1) : delta >> 1)) & mask) << shift;
    }
    return sum;
}

/* One channel of a block. `previous` is that channel in the element before the block. */
static bool decode_channel(stream *stream, uint8_t controls, uint8_t mode, const uint8_t *previous,
                           uint8_t *to, size_t count, size_t stride)
{
    uint8_t deltas[CHANNEL_SIZE][MAX_BLOCK_ELEMENTS];
    if (mode > CHANNEL_SHORTS && mode % 16 != CHANNEL_XOR)
        return false;
    for (size_t byte = 0; byte < CHANNEL_SIZE; byte++)
        if (!unpack_deltas(stream, two_bits(&controls, byte), count, deltas[byte]))
            return false;
    const unsigned rotation = mode / 16;
    uint32_t word;
    memcpy(&word, previous, sizeof word);
    for (size_t i = 0; i < count; i++) {
        uint32_t delta = 0;
        for (size_t byte = 0; byte < CHANNEL_SIZE; byte++)
            delta |= (uint32_t)deltas[byte][i] << 8 * byte;
        word = mode == CHANNEL_BYTES    ? add_zigzags(word, delta, 8)
               : mode == CHANNEL_SHORTS ? add_zigzags(word, delta, 16)
                                        : word ^ (delta >> rotation | delta << (32 - rotation) % 32);
        memcpy(to + i * stride, &word, sizeof word);
    }
    return true;
}

bool meshopt_decode_attributes_v1(uint8_t *to, size_t count, size_t stride, const uint8_t *from, size_t size)
{
    const size_t channels = stride / CHANNEL_SIZE, fitting = BLOCK_BYTES / stride / GROUP * GROUP;
    const size_t tail = stride + channels > LEAST_TAIL ? stride + channels : LEAST_TAIL;
    const size_t step = fitting < MAX_BLOCK_ELEMENTS ? fitting : MAX_BLOCK_ELEMENTS;
    if (size <= tail)
        return false;
    const uint8_t *modes = from + size - channels, *baseline = modes - stride;
    stream stream = {from + 1, from + size - tail};
    for (size_t first = 0; first < count; first += step) {
        uint8_t *block = to + first * stride;
        const uint8_t *controls = take(&stream, channels), *previous = first ? block - stride : baseline;
        for (size_t i = 0; i < channels; i++)
            if (!controls || !decode_channel(&stream, controls[i], modes[i], previous + i * CHANNEL_SIZE,
                                             block + i * CHANNEL_SIZE,
                                             count - first < step ? count - first : step, stride))
                return false;
    }
    return stream.at == stream.end;
}

void meshopt_decode_colors(uint8_t *elements, size_t count, size_t stride)
{
    const size_t size = stride / 4;
    const int32_t full = size == 1 ? UINT8_MAX : UINT16_MAX;
    for (uint8_t *at = elements; at < elements + count * stride; at += stride) {
        int32_t parts[4] = {0};
        for (size_t i = 0; i < 4; i++)
            memcpy(&parts[i], at + i * size, size);
        /* Alpha's highest bit that is set marks the precision of all four. */
        int32_t largest = 1;
        while (largest < parts[3])
            largest = 2 * largest + 1;
        const int32_t luma = parts[0], alpha = parts[3] & largest / 2;
        const int32_t orange = parts[1] - (parts[1] > full / 2 ? full + 1 : 0);
        const int32_t green = parts[2] - (parts[2] > full / 2 ? full + 1 : 0);
        const int32_t levels[4] = {luma + orange - green, luma + green, luma - orange - green,
                                   2 * alpha + alpha % 2};
        for (size_t i = 0; i < 4; i++)
            memcpy(at + i * size, &(int64_t){llround((double)levels[i] * full / largest)}, size);
    }
}
