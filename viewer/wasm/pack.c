#include "pack.h"
#include <math.h>
#include <stdlib.h>

_Static_assert(2 * MESHLET_LIMIT + MESHLET_LIMIT / 4 + MESHLET_LIMIT <= BLOCK_TEXELS,
               "the largest meshlet fits a block");

typedef struct material_list {
    uint32_t labels[MESHLET_LIMIT], count;
} material_list;

static uint32_t bits_of(float real)
{
    return (whittle_cut_word){.real = real}.label;
}

static float component(const whittle_cut_word *row, const whittle_cut_attribute *attribute, uint32_t index,
                       float otherwise)
{
    return attribute && index < attribute->width ? row[attribute->offset + index].real : otherwise;
}

static uint32_t scaled(float real, float least, float scale)
{
    return (uint32_t)lrintf(scale * (real > 1 ? 1 : real > least ? real : least));
}

static uint32_t color_word(const meshlet *source, const whittle_cut_word *row)
{
    uint32_t color = 0;
    for (uint32_t channel = 0; channel < 4; channel++)
        color |= scaled(component(row, source->color, channel, 1), 0, UINT8_MAX) << 8 * channel;
    return color;
}

/* Files may hold normals of any length. */
static uint32_t *write_normal(const meshlet *source, const whittle_cut_word *row, uint32_t *to)
{
    float normal[3];
    for (uint32_t axis = 0; axis < 3; axis++)
        normal[axis] = component(row, source->normal, axis, 0);
    const float length = sqrtf(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
    const float scale = isnormal(length) ? 1 / length : 0;
    *to++ = (scaled(scale * normal[0], -1, INT16_MAX) & UINT16_MAX) | scaled(scale * normal[1], -1, INT16_MAX)
                                                                          << 16;
    *to++ = bits_of(scale * normal[2]);
    return to;
}

static uint32_t *write_texcoord(const meshlet *source, const whittle_cut_word *row, const double frame[4],
                                uint32_t *to)
{
    const bool is_baked =
        source->material && row[source->material->offset].label < source->info->baked_material_count;
    const float uv[2] = {component(row, source->texcoord, 0, 0), 1 - component(row, source->texcoord, 1, 0)};
    for (int axis = 0; axis < 2; axis++)
        *to++ = bits_of(is_baked ? (float)(frame[axis] + frame[2 + axis] * uv[axis]) : uv[axis]);
    return to;
}

static uint32_t *write_vertex(const meshlet *source, shown_field *field, const double frame[4],
                              uint32_t vertex, uint32_t *to)
{
    const whittle_cut_word *row = meshlet_row(source, vertex);
    for (uint32_t axis = 0; axis < 3; axis++)
        *to++ = (uint32_t)source->positions[3 * vertex + axis];
    *to++ = field->attribute ? field_word(field, row) : color_word(source, row);
    if (!source->normal && !source->texcoord)
        return to;
    return write_normal(source, row, write_texcoord(source, row, frame, to));
}

static void list_materials(const meshlet *source, material_list *materials)
{
    materials->count = 0;
    for (uint32_t triangle = 0; triangle < source->cluster.triangle_count; triangle++) {
        const uint32_t material = meshlet_material(source, triangle);
        uint32_t known = 0;
        while (known < materials->count && materials->labels[known] != material)
            known++;
        if (known == materials->count)
            materials->labels[materials->count++] = material;
    }
}

static uint32_t *write_triangles(const meshlet *source, uint32_t material, uint32_t *to)
{
    for (uint32_t triangle = 0; triangle < source->cluster.triangle_count; triangle++) {
        const uint8_t *corners = source->corners + 3 * triangle;
        if (meshlet_material(source, triangle) == material)
            *to++ = corners[0] | (uint32_t)corners[1] << 8 | (uint32_t)corners[2] << 16;
    }
    return to;
}

/* Makes room for one more meshlet, however large. */
static bool reserve(packed_page *packed)
{
    if (packed->texel_count / BLOCK_TEXELS + 2 > packed->block_capacity) {
        const uint32_t blocks = 2 * packed->block_capacity + 2;
        uint32_t *words = reallocarray(packed->words, blocks, 4 * BLOCK_TEXELS * sizeof *words);
        if (!words)
            return false;
        packed->words = words;
        packed->block_capacity = blocks;
    }
    if (packed->piece_count + MESHLET_LIMIT > packed->piece_capacity) {
        const uint32_t count = 2 * packed->piece_capacity + MESHLET_LIMIT;
        piece *pieces = reallocarray(packed->pieces, count, sizeof *pieces);
        if (!pieces)
            return false;
        packed->pieces = pieces;
        packed->piece_capacity = count;
    }
    return true;
}

static void write_meshlet(const meshlet *source, shown_field *field, uint32_t level, uint32_t number,
                          packed_page *packed)
{
    material_list materials;
    list_materials(source, &materials);
    const uint32_t vertex_texels =
        source->cluster.vertex_count * (source->normal || source->texcoord ? 2 : 1);
    const uint32_t body_texels = vertex_texels + (source->cluster.triangle_count + 3) / 4;
    const uint32_t room = BLOCK_TEXELS - packed->texel_count % BLOCK_TEXELS;
    const uint32_t start = packed->texel_count + (body_texels + materials.count > room ? room : 0);

    uint32_t *to = packed->words + 4 * start;
    for (uint32_t vertex = 0; vertex < source->cluster.vertex_count; vertex++)
        to = write_vertex(source, field, packed->atlas_frame, vertex, to);
    for (uint32_t i = 0; i < materials.count; i++) {
        const uint32_t texel = start + body_texels + i;
        uint32_t *header = packed->words + 4 * texel, *first = to;
        to = write_triangles(source, materials.labels[i], to);
        const uint32_t triangles = (uint32_t)(to - first);
        header[0] = texel - start;
        header[1] = (uint32_t)(header - first);
        header[2] = triangles | level << 16;
        header[3] = bits_of((float)(source->cluster.own_visual_error / source->info->grid));
        packed->pieces[packed->piece_count++] = (piece){number, texel, materials.labels[i], triangles};
    }
    packed->texel_count = start + body_texels + materials.count;
}

static void enclose(const whittle_cut_info *info, const whittle_cut_cluster *cluster, packed_page *packed)
{
    for (int axis = 0; axis < 3; axis++) {
        const double lower = info->origin[axis] + info->grid * cluster->lower[axis];
        const double upper = info->origin[axis] + info->grid * cluster->upper[axis];
        packed->lower[axis] = packed->piece_count ? fmin(packed->lower[axis], lower) : lower;
        packed->upper[axis] = packed->piece_count ? fmax(packed->upper[axis], upper) : upper;
    }
}

whittle_cut_status pack_page(meshlet *source, shown_field *field, const whittle_cut_page *page,
                             packed_page *packed)
{
    packed->texel_count = packed->piece_count = 0;
    for (uint32_t number = 0; number < page->cluster_count; number++) {
        const whittle_cut_status status =
            reserve(packed) ? meshlet_decode(source, page->number, number) : WHITTLE_CUT_NO_MEMORY;
        if (status != WHITTLE_CUT_OK)
            return status;
        enclose(source->info, &source->cluster, packed);
        write_meshlet(source, field, page->level, number, packed);
    }
    return WHITTLE_CUT_OK;
}
