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
    for (size_t v = 0; width && v < count; v++)
        memcpy(rows + v * width, source->attributes + (picked ? picked[v] : v) * width, width * sizeof *rows);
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

bool mesh_unpack(mesh *mesh, const layout *layout, const void *bytes, arena *arena)
{
    const packed_header *header = bytes;
    const uint32_t vertex_count = header->vertex_count - header->notice_count;
    if (!mesh_allocate(mesh, layout, vertex_count, header->face_count, arena))
        return false;
    unpack_vertices(bytes, layout, 0, vertex_count, mesh->vertices, mesh->attributes);
    unpack_corners(bytes, layout, NULL, mesh->corners);
    mesh->error = header->error;
    return true;
}
