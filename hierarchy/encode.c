/* A meshlet's triangles and vertices to bits; src/cut/decode.c is the other half. */
#include "hierarchy/meshlet.h"
#include <string.h>

enum { LIMIT = WHITTLE_CUT_CLUSTER_LIMIT, UNNUMBERED = LIMIT };

typedef struct bit_writer {
    uint8_t *at;
    uint64_t pending;
    unsigned count;
} bit_writer;

/* At most 56 bits. It stores eight bytes each time, which spares a branch. */
static inline void put(bit_writer *writer, uint64_t value, unsigned count)
{
    writer->pending |= value << writer->count;
    writer->count += count;
    memcpy(writer->at, &writer->pending, sizeof writer->pending);
    writer->at += writer->count / 8;
    writer->pending >>= writer->count & ~7u;
    writer->count %= 8;
}

/* Vertices have the meshlet_mesh's numbers, except in `made_at`, which is indexed by their numbers in the
 * stream. */
typedef struct traversal {
    uint16_t *edges; /* for each directed edge of a waiting face: the face, and its third vertex */
    uint32_t stride, number_bits, vertex_count;
    uint16_t numbers[LIMIT];
    uint8_t order[LIMIT + 1];
    gate made_at[LIMIT + 1];
} traversal;

/* The third vertex differs from `from`, so an entry is never zero. */
static inline void enter_edge(const traversal *traversal, uint32_t from, uint32_t to, uint32_t third,
                              uint32_t face)
{
    traversal->edges[from * traversal->stride + to] = (uint16_t)((third ^ from) << 8 | face);
}

static void start_part(traversal *traversal, bit_writer *bits, const uint32_t corners[3])
{
    for (int corner = 0; corner < 3; corner++) {
        const uint32_t v = corners[corner];
        traversal->edges[v * traversal->stride + corners[(corner + 1) % 3]] = 0;
        if (traversal->numbers[v] != UNNUMBERED) {
            put(bits, 2 * (uint64_t)traversal->numbers[v], 1 + traversal->number_bits);
            continue;
        }
        put(bits, 1, 1);
        traversal->made_at[traversal->vertex_count] =
            gate_after(traversal->order[traversal->vertex_count - !!traversal->vertex_count]);
        traversal->order[traversal->vertex_count] = (uint8_t)v;
        traversal->numbers[v] = (uint16_t)traversal->vertex_count++;
    }
}

/* Whether a face lies beyond a gate is unpredictable, so the loop does the work for both cases and has no
 * branch. Returns the number of faces left. */
static uint32_t walk_faces(traversal *restrict traversal, bit_writer *writer, const uint32_t corners[3],
                           uint32_t left, uint8_t *restrict written)
{
    const uint8_t a = (uint8_t)corners[0], b = (uint8_t)corners[1], c = (uint8_t)corners[2];
    gate queue[2 * LIMIT + 5];
    memcpy(queue, (gate[3]){{a, b, c, 0}, {b, c, a, 0}, {c, a, b, 0}}, sizeof(gate[3]));
    bit_writer bits = *writer;
    uint16_t *restrict edges = traversal->edges;
    const uint32_t stride = traversal->stride, number_bits = traversal->number_bits;
    uint32_t count = traversal->vertex_count;
    for (uint32_t front = 0, back = 3; left && front < back; front++) {
        const gate at = queue[front];
        const uint32_t entry = edges[at.to * stride + at.from], found = entry != 0;
        const uint8_t v = (uint8_t)(entry >> 8 ^ at.to);
        const uint32_t number = traversal->numbers[v], is_new = number == UNNUMBERED, is_old = found - is_new;
        edges[at.to * stride + at.from] = 0;
        edges[at.from * stride + v] &= (uint16_t)(found - 1);
        edges[v * stride + at.to] = 0;
        written[entry & UINT8_MAX] |= (uint8_t)found;
        put(&bits, found | is_new << 1 | (number << 2 & -is_old), 1 + found + (number_bits & -is_old));
        traversal->made_at[count] = at;
        traversal->order[count] = v;
        traversal->numbers[v] = (uint16_t)(is_new ? count : number);
        count += is_new;
        queue[back] = (gate){at.from, v, at.to, 0};
        queue[back + 1] = (gate){v, at.to, at.from, 0};
        back += 2 * found;
        left -= found;
    }
    traversal->vertex_count = count;
    *writer = bits;
    return left;
}

static void write_triangles(traversal *traversal, bit_writer *bits, const meshlet_mesh *faces)
{
    for (uint32_t v = 0; v < faces->vertex_count; v++)
        traversal->numbers[v] = UNNUMBERED;
    for (uint32_t face = 0; face < faces->face_count; face++) {
        const uint32_t *corners = faces->corners + 3 * (size_t)face;
        enter_edge(traversal, corners[0], corners[1], corners[2], face);
        enter_edge(traversal, corners[1], corners[2], corners[0], face);
        enter_edge(traversal, corners[2], corners[0], corners[1], face);
    }
    uint8_t written[LIMIT] = {0};
    for (uint32_t face = 0, left = faces->face_count; left; face++) {
        if (written[face])
            continue;
        start_part(traversal, bits, faces->corners + 3 * (size_t)face);
        left = walk_faces(traversal, bits, faces->corners + 3 * (size_t)face, left - 1, written);
    }
}

static inline uint32_t zigzag(uint32_t residual)
{
    return residual << 1 ^ -(residual >> 31);
}

/* Exponential Golomb codes. The order follows the mean bit length, which outliers hardly move. */
static void write_channel(const traversal *traversal, bit_writer *writer, const uint32_t *values,
                          uint32_t start)
{
    uint32_t codes[LIMIT], lengths = 0;
    const uint32_t count = traversal->vertex_count;
    codes[0] = zigzag(values[traversal->order[0]] - start);
    for (uint32_t i = 1; i < count; i++) {
        codes[i] = zigzag(values[traversal->order[i]] - predict(values, traversal->made_at[i]));
        lengths += bit_length(codes[i]);
    }
    const unsigned order = lengths / count;
    bit_writer bits = *writer;
    put(&bits, order, ORDER_BITS);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t shifted = codes[i] + ((uint64_t)1 << order);
        const unsigned top = bit_length(shifted >> 1);
        const uint64_t marked = (shifted ^ (uint64_t)1 << top) << 1 | 1;
        unsigned zeros = top - order;
        if (zeros + top >= 56) {
            put(&bits, 0, zeros);
            zeros = 0;
        }
        put(&bits, marked << zeros, zeros + 1 + top);
    }
    *writer = bits;
}

double attribute_divisor(const attribute *attribute)
{
    switch (attribute->kind) {
    case ATTRIBUTE_COLOR:
        return attribute->stored <= SCALAR_UINT8 ? UINT8_MAX : UINT16_MAX;
    case ATTRIBUTE_NORMAL:
        return 1 << 9;
    case ATTRIBUTE_TEXCOORD:
        return 1 << 16;
    default:
        return 0;
    }
}

static uint32_t quantize(attribute_word word, double divisor)
{
    const double scaled = word.real * divisor;
    const double clamped = scaled < INT32_MAX ? (scaled > INT32_MIN ? scaled : INT32_MIN) : INT32_MAX;
    return divisor > 0 ? (uint32_t)(int32_t)nearest_whole(clamped) : word.label;
}

size_t meshlet_size_limit(const layout *layout)
{
    return (size_t)LIMIT * (4 + 9 * (3 + layout->width));
}

size_t meshlet_encode(const meshlet_mesh *faces, const mesh *mesh, const int32_t lower[3], uint16_t *edges,
                      uint8_t *bytes)
{
    traversal traversal = {
        .edges = edges, .stride = faces->vertex_count, .number_bits = bit_length(faces->vertex_count - 1)};
    bit_writer bits = {.at = bytes};
    write_triangles(&traversal, &bits, faces);
    for (int axis = 0; axis < 3; axis++)
        write_channel(&traversal, &bits, faces->coordinates[axis], (uint32_t)lower[axis]);
    for (uint32_t i = 0; i < mesh->layout->count; i++) {
        const attribute *attribute = &mesh->layout->attributes[i];
        const double divisor = attribute_divisor(attribute);
        for (uint32_t word = attribute->offset; word < attribute->offset + attribute->width; word++) {
            uint32_t values[LIMIT];
            for (uint32_t v = 0; v < faces->vertex_count; v++)
                values[v] = quantize(mesh_row(mesh, faces->vertices[v])[word], divisor);
            write_channel(&traversal, &bits, values, 0);
        }
    }
    return (size_t)(bits.at - bytes) + (bits.count > 0);
}
