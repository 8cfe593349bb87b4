/* A meshlet's bits to triangles and vertices. Triangles are walked edge by edge, as in Gumhold and
 * Strasser's cut-border machine, and vertices predicted by Touma and Gotsman's parallelogram rule. */
#include "hierarchy.h"
#include <string.h>

enum { LIMIT = WHITTLE_CUT_CLUSTER_LIMIT };

typedef struct bit_reader {
    const uint8_t *bytes;
    uint64_t at, end; /* in bits; eight bytes can be read at `end` */
} bit_reader;

/* At least 57 bits. Past the end they are wrong, which the caller finds out once, afterwards. */
static inline uint64_t peek(const bit_reader *reader)
{
    const uint64_t at = reader->at < reader->end ? reader->at : reader->end;
    uint64_t word;
    memcpy(&word, reader->bytes + at / 8, sizeof word);
    return word >> at % 8;
}

static inline uint32_t take(bit_reader *reader, unsigned count)
{
    const uint64_t value = peek(reader) & (((uint64_t)1 << count) - 1);
    reader->at += count;
    return (uint32_t)value;
}

typedef struct traversal {
    bit_reader bits;
    unsigned number_bits;
    uint32_t vertex_count;
    bool broken;
    gate made_at[3 * LIMIT];
} traversal;

static inline uint8_t take_vertex(traversal *traversal, gate predictor)
{
    if (take(&traversal->bits, 1)) {
        traversal->made_at[traversal->vertex_count] = predictor;
        return (uint8_t)traversal->vertex_count++;
    }
    const uint32_t number = take(&traversal->bits, traversal->number_bits);
    traversal->broken |= number >= traversal->vertex_count;
    return (uint8_t)number;
}

static void read_triangles(traversal *traversal, uint32_t count, uint8_t *corners)
{
    gate queue[3 * LIMIT];
    uint32_t front = 0, back = 0;
    for (const uint8_t *end = corners + 3 * (size_t)count; corners < end;) {
        if (front == back) {
            for (int corner = 0; corner < 3; corner++)
                corners[corner] = take_vertex(traversal, gate_after(traversal->vertex_count - 1));
            queue[back++] = (gate){corners[0], corners[1], corners[2], 0};
        } else {
            const gate at = queue[front++];
            if (!take(&traversal->bits, 1))
                continue;
            corners[0] = at.to;
            corners[1] = at.from;
            corners[2] = take_vertex(traversal, at);
        }
        queue[back++] = (gate){corners[1], corners[2], corners[0], 0};
        queue[back++] = (gate){corners[2], corners[0], corners[1], 0};
        corners += 3;
    }
}

static inline uint32_t take_residual(bit_reader *bits, unsigned order)
{
    const unsigned zeros = (unsigned)__builtin_ctzll(peek(bits) | (uint64_t)1 << (32 - order));
    bits->at += zeros + 1;
    const uint32_t zigzag =
        (uint32_t)(((uint64_t)1 << (zeros + order)) + take(bits, zeros + order) - ((uint64_t)1 << order));
    return zigzag >> 1 ^ -(zigzag & 1);
}

static void read_channel(traversal *traversal, uint32_t start, uint32_t *values)
{
    bit_reader bits = traversal->bits;
    const unsigned order = take(&bits, ORDER_BITS);
    values[0] = start + take_residual(&bits, order);
    for (uint32_t v = 1; v < traversal->vertex_count; v++)
        values[v] = predict(values, traversal->made_at[v]) + take_residual(&bits, order);
    traversal->bits = bits;
}

static void read_rows(traversal *traversal, const whittle_cut_info *info, whittle_cut_word *rows)
{
    uint32_t values[LIMIT];
    for (uint32_t i = 0; i < info->attribute_count; i++) {
        const whittle_cut_attribute *attribute = &info->attributes[i];
        for (uint32_t word = attribute->offset; word < attribute->offset + attribute->width; word++) {
            read_channel(traversal, 0, values);
            for (size_t v = 0; v < traversal->vertex_count; v++)
                rows[v * info->row_width + word] =
                    attribute->divisor > 0
                        ? (whittle_cut_word){.real = (float)((int32_t)values[v] / attribute->divisor)}
                        : (whittle_cut_word){.label = values[v]};
        }
    }
}

whittle_cut_status whittle_cut_decode(const whittle_hierarchy *hierarchy, uint32_t page, uint32_t cluster,
                                      int32_t *positions, whittle_cut_word *rows, uint8_t *corners)
{
    const page_record *holder = resident_page(hierarchy, page);
    if (!holder || cluster >= holder->meshlet_count)
        return WHITTLE_CUT_MISUSE;
    const meshlet_record *record = &page_meshlets(holder)[cluster];
    traversal traversal;
    traversal.bits = (bit_reader){(const uint8_t *)holder, 8 * (uint64_t)record->geometry,
                                  8 * (uint64_t)(holder->group.size - PAGE_PADDING)};
    traversal.number_bits = bit_length(record->last_vertex);
    traversal.vertex_count = 0;
    traversal.broken = false;
    read_triangles(&traversal, record->last_triangle + 1u, corners);
    if (traversal.broken || traversal.vertex_count != record->last_vertex + 1u)
        return WHITTLE_CUT_DAMAGED;

    uint32_t values[LIMIT];
    for (size_t axis = 0; axis < 3; axis++) {
        read_channel(&traversal, (uint32_t)record->lower[axis], values);
        for (size_t v = 0; v < traversal.vertex_count; v++)
            positions[3 * v + axis] = (int32_t)values[v];
    }
    if (rows)
        read_rows(&traversal, &hierarchy->info, rows);
    return traversal.bits.at <= traversal.bits.end ? WHITTLE_CUT_OK : WHITTLE_CUT_DAMAGED;
}
