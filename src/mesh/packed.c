#include "mesh/packed.h"
#include <string.h>

typedef struct __attribute__((packed, aligned(4))) float_vertex {
    float position[3];
    uint64_t tag;
} float_vertex;

static size_t rows_offset(const layout *layout, size_t vertex_count)
{
    return sizeof(packed_header) + vertex_count * (layout->doubles ? sizeof(vertex) : sizeof(float_vertex));
}

static size_t corners_offset(const layout *layout, size_t vertex_count)
{
    return rows_offset(layout, vertex_count) + vertex_count * layout->width * sizeof(attribute_word);
}

static bool has_short_corners(uint32_t vertex_count)
{
    return vertex_count <= UINT16_MAX;
}

size_t packed_size(const submesh *submesh)
{
    const size_t corner_size = has_short_corners(submesh->vertex_count) ? 2 : 4;
    return corners_offset(submesh->source->layout, submesh->vertex_count) +
           3 * corner_size * submesh->face_count;
}

static void pack_vertices(const submesh *submesh, char *bytes)
{
    const mesh *source = submesh->source;
    const local_index *picked = submesh->picked;
    const size_t count = submesh->vertex_count, width = source->layout->width;
    if (source->layout->doubles) {
        vertex *to = (vertex *)(bytes + sizeof(packed_header));
        for (size_t v = 0; v < count; v++)
            to[v] = source->vertices[picked ? picked[v] : v];
    } else {
        float_vertex *to = (float_vertex *)(bytes + sizeof(packed_header));
        for (size_t v = 0; v < count; v++) {
            const vertex *from = &source->vertices[picked ? picked[v] : v];
            to[v] = (float_vertex){
                {(float)from->position[0], (float)from->position[1], (float)from->position[2]}, from->tag};
        }
    }
    attribute_word *rows = (attribute_word *)(bytes + rows_offset(source->layout, count));
    if (!picked && width && count)
        memcpy(rows, source->attributes, count * width * sizeof *rows);
    for (size_t v = 0; picked && width && v < count; v++)
        memcpy(rows + v * width, source->attributes + picked[v] * width, width * sizeof *rows);
}

void mesh_pack(const submesh *submesh, void *bytes)
{
    *(packed_header *)bytes = (packed_header){submesh->vertex_count, submesh->notice_count,
                                              submesh->face_count, 0, submesh->source->error};
    pack_vertices(submesh, bytes);
    void *corners = (char *)bytes + corners_offset(submesh->source->layout, submesh->vertex_count);
    const size_t corner_count = 3 * (size_t)submesh->face_count;
    if (has_short_corners(submesh->vertex_count))
        for (size_t corner = 0; corner < corner_count; corner++)
            ((uint16_t *)corners)[corner] = (uint16_t)submesh->corners[corner];
    else
        memcpy(corners, submesh->corners, corner_count * sizeof(local_index));
}

void unpack_vertices(const void *bytes, const layout *layout, uint32_t first, uint32_t count,
                     vertex *vertices, attribute_word *rows)
{
    const packed_header *header = bytes;
    const void *start = (const char *)bytes + rows_offset(layout, first);
    if (layout->doubles) {
        memcpy(vertices, start, count * sizeof(vertex));
    } else {
        const float_vertex *from = start;
        for (size_t v = 0; v < count; v++)
            vertices[v] =
                (vertex){{from[v].position[0], from[v].position[1], from[v].position[2]}, from[v].tag};
    }
    const size_t row_size = layout->width * sizeof *rows;
    if (row_size)
        memcpy(rows, (const char *)bytes + rows_offset(layout, header->vertex_count) + first * row_size,
               count * row_size);
}

void unpack_corners(const void *bytes, const layout *layout, const local_index *renumbered,
                    local_index *corners)
{
    const packed_header *header = bytes;
    const size_t count = 3 * (size_t)header->face_count;
    const void *start = (const char *)bytes + corners_offset(layout, header->vertex_count);
    const uint16_t *shorts = start;
    const local_index *longs = start;
    if (has_short_corners(header->vertex_count))
        for (size_t corner = 0; corner < count; corner++)
            corners[corner] = renumbered ? renumbered[shorts[corner]] : shorts[corner];
    else
        for (size_t corner = 0; corner < count; corner++)
            corners[corner] = renumbered ? renumbered[longs[corner]] : longs[corner];
}

/* Compression codes each word of a column as its difference from the word before, in one of four lengths.
 * Their codes come first, at two bits each. After Lemire, Kurz and Rupp, "Stream VByte", 2018. */
typedef struct column {
    size_t stride;  /* bytes */
    bool is_steady; /* most differences are 0, so the lengths are 0, 1, 2 and 4 in place of 1 to 4 */
    uint32_t turn;  /* bits to rotate left, to make a change of the highest ones small */
} column;

static inline __attribute__((always_inline)) uint8_t *code_column(char *words, size_t count, column column,
                                                                  uint8_t *stream, bool is_writing)
{
    uint8_t *at = stream + (count + 3) / 4;
    for (uint32_t i = 0, before = 0, kinds = 0; i < count; i++, words += column.stride) {
        uint32_t word = 0, code = 0, kind = is_writing ? 0 : stream[i / 4] >> i % 4 * 2 & 3u;
        if (is_writing) {
            memcpy(&word, words, 4);
            word = word << column.turn | word >> (32 - column.turn) % 32;
            code = (word - before) << 1 ^ (0 - ((word - before) >> 31));
            kind = (uint32_t)(code > 0xff) + (code > 0xffff) + (code > (column.is_steady ? 0 : 0xffffffu));
            kinds = (i % 4 ? kinds : 0) | kind << i % 4 * 2;
            stream[i / 4] = (uint8_t)kinds;
            memcpy(at, &code, 4);
        }
        const uint32_t length = column.is_steady ? (1u << kind) / 2 : kind + 1;
        if (!is_writing) {
            memcpy(&code, at, 4);
            code &= (uint32_t)(((uint64_t)1 << 8 * length) - 1);
            word = before + (code >> 1 ^ (0 - (code & 1)));
            memcpy(words, &(uint32_t){word >> column.turn | word << (32 - column.turn) % 32}, 4);
        }
        at += length;
        before = word;
    }
    return at;
}

/* A face takes a byte, with a digit for each corner. It is one of the last face's, or the lowest index that
 * is still unused, or else lies below that by a number which follows: in one byte, or in full. */
enum { CORNER_UNUSED = 3, CORNER_NEAR, CORNER_FAR, CORNER_KINDS };

static inline __attribute__((always_inline)) uint8_t *code_faces(char *corners, size_t count, size_t size,
                                                                 uint8_t *at, bool is_writing)
{
    uint32_t known[CORNER_KINDS] = {0};
    for (size_t face = 0; face < count; face++) {
        uint8_t *digits = at++;
        uint32_t indices[3] = {0}, code = is_writing ? 0 : *digits;
        for (uint32_t corner = 0, unit = 1; corner < 3; corner++, unit *= CORNER_KINDS, corners += size) {
            uint32_t kind = code / unit % CORNER_KINDS, gap = 0;
            if (is_writing) {
                memcpy(&indices[corner], corners, size);
                gap = known[CORNER_UNUSED] - indices[corner];
                kind = gap > UINT8_MAX ? CORNER_FAR : CORNER_NEAR;
                for (uint32_t other = 0; other <= CORNER_UNUSED; other++)
                    kind = known[other] == indices[corner] ? other : kind;
                code += kind * unit;
                memcpy(at, &gap, size);
            } else {
                memcpy(&gap, at, size);
                known[CORNER_NEAR] = known[CORNER_UNUSED] - (gap & UINT8_MAX);
                known[CORNER_FAR] = (known[CORNER_UNUSED] - gap) & UINT32_MAX >> (32 - 8 * size);
                memcpy(corners, &(uint32_t){indices[corner] = known[kind]}, size);
            }
            at += kind == CORNER_FAR ? size : kind == CORNER_NEAR;
            known[CORNER_UNUSED] += kind == CORNER_UNUSED;
        }
        if (is_writing)
            *digits = (uint8_t)code;
        memcpy(known, indices, sizeof indices);
    }
    return at;
}

/* Between a packed mesh and the stream that follows a compressed one's header. Gives the stream's end. */
static inline __attribute__((always_inline)) uint8_t *code_mesh(packed_header *header, const layout *layout,
                                                                uint8_t *at, bool is_writing)
{
    const uint32_t count = header->vertex_count;
    const size_t size = layout->doubles ? sizeof(vertex) : sizeof(float_vertex),
                 row_size = 4 * (size_t)layout->width;
    char *vertices = (char *)(header + 1), *rows = vertices + count * size,
         *corners = rows + count * row_size;
    for (size_t offset = 0; offset < size; offset += 4) /* the tag is last, and its flags are its top bits */
        at = offset + 8 < size
                 ? code_column(vertices + offset, count, (column){.stride = size}, at, is_writing)
                 : code_column(vertices + offset, count,
                               (column){size, true, .turn = offset + 4 < size ? 0 : 65 - VERTEX_RADIUS_SHIFT},
                               at, is_writing);
    for (size_t offset = 0; offset < row_size; offset += 4)
        at = code_column(rows + offset, count, (column){.stride = row_size}, at, is_writing);
    return has_short_corners(count) ? code_faces(corners, header->face_count, 2, at, is_writing)
                                    : code_faces(corners, header->face_count, 4, at, is_writing);
}

record mesh_compress(const submesh *submesh, arena *arena)
{
    const size_t size = packed_size(submesh);
    packed_header *packed = arena_take(arena, size, 1), *compressed = arena_take(arena, size, 3);
    if (arena_failed(arena))
        return (record){0};
    mesh_pack(submesh, packed);
    *compressed = *packed;
    compressed->is_compressed = true;
    uint8_t *end = code_mesh(packed, submesh->source->layout, (uint8_t *)(compressed + 1), true);
    memset(end, 0, sizeof(uint32_t)); /* each code is read as a whole word, the last one too */
    const size_t used = (size_t)(end - (uint8_t *)compressed) + sizeof(uint32_t);
    return used < size ? (record){0, used, compressed} : (record){0, size, packed};
}

const void *packed_expand(const void *bytes, const layout *layout, arena *arena)
{
    const packed_header *header = bytes;
    if (!header->is_compressed)
        return bytes;
    const submesh counts = {&(mesh){.layout = layout}, .vertex_count = header->vertex_count,
                            .face_count = header->face_count};
    packed_header *packed = arena_take(arena, packed_size(&counts), 1);
    if (packed) {
        *packed = *header;
        code_mesh(packed, layout, (uint8_t *)(header + 1), false);
    }
    return packed;
}

bool mesh_unpack(mesh *mesh, const layout *layout, const void *bytes, arena *arena)
{
    const packed_header *header = bytes;
    const uint32_t vertex_count = header->vertex_count - header->notice_count;
    bytes = packed_expand(bytes, layout, arena);
    if (!bytes || !mesh_allocate(mesh, layout, vertex_count, header->face_count, arena))
        return false;
    unpack_vertices(bytes, layout, 0, vertex_count, mesh->vertices, mesh->attributes);
    unpack_corners(bytes, layout, NULL, mesh->corners);
    mesh->error = header->error;
    return true;
}
