#include "pack.h"
#include <math.h>
#include <stdlib.h>

enum { LIMIT = WHITTLE_CUT_CLUSTER_LIMIT };
_Static_assert(2 * LIMIT + LIMIT / 4 + LIMIT <= BLOCK_TEXELS, "the largest cluster fits a block");

typedef struct decoded {
    const whittle_cut_attribute *color, *normal, *texcoord, *material;
    uint32_t row_width, level, number;
    float error;
    whittle_cut_cluster cluster;
    whittle_cut_word *rows;
    int32_t positions[3 * LIMIT];
    uint8_t corners[3 * LIMIT];
    uint32_t materials[LIMIT], material_count;
} decoded;

const whittle_cut_attribute *find_attribute(const whittle_cut_info *info, whittle_cut_attribute_kind kind)
{
    for (uint32_t i = 0; i < info->attribute_count; i++)
        if (info->attributes[i].kind == kind)
            return &info->attributes[i];
    return NULL;
}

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

static uint32_t *write_vertex(const decoded *source, uint32_t vertex, uint32_t *to)
{
    const whittle_cut_word *row = source->rows + vertex * source->row_width;
    for (uint32_t axis = 0; axis < 3; axis++)
        *to++ = (uint32_t)source->positions[3 * vertex + axis];
    uint32_t color = 0;
    for (uint32_t channel = 0; channel < 4; channel++)
        color |= scaled(component(row, source->color, channel, 1), 0, UINT8_MAX) << 8 * channel;
    *to++ = color;
    if (!source->normal && !source->texcoord)
        return to;
    *to++ = bits_of(component(row, source->texcoord, 0, 0));
    *to++ = bits_of(1 - component(row, source->texcoord, 1, 0));
    *to++ = (scaled(component(row, source->normal, 0, 0), -1, INT16_MAX) & UINT16_MAX) |
            scaled(component(row, source->normal, 1, 0), -1, INT16_MAX) << 16;
    *to++ = bits_of(component(row, source->normal, 2, 0));
    return to;
}

static uint32_t material_of(const decoded *source, uint32_t triangle)
{
    if (!source->material)
        return UINT32_MAX;
    return source->rows[source->corners[3 * triangle] * source->row_width + source->material->offset].label;
}

static void list_materials(decoded *source)
{
    source->material_count = 0;
    for (uint32_t triangle = 0; triangle < source->cluster.triangle_count; triangle++) {
        const uint32_t material = material_of(source, triangle);
        uint32_t known = 0;
        while (known < source->material_count && source->materials[known] != material)
            known++;
        if (known == source->material_count)
            source->materials[source->material_count++] = material;
    }
}

static uint32_t *write_triangles(const decoded *source, uint32_t material, uint32_t *to)
{
    for (uint32_t triangle = 0; triangle < source->cluster.triangle_count; triangle++) {
        const uint8_t *corners = source->corners + 3 * triangle;
        if (material_of(source, triangle) == material)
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
    if (packed->piece_count + LIMIT > packed->piece_capacity) {
        const uint32_t count = 2 * packed->piece_capacity + LIMIT;
        piece *pieces = reallocarray(packed->pieces, count, sizeof *pieces);
        if (!pieces)
            return false;
        packed->pieces = pieces;
        packed->piece_capacity = count;
    }
    return true;
}

static void write_cluster(const decoded *source, packed_page *packed)
{
    const uint32_t vertex_texels =
        source->cluster.vertex_count * (source->normal || source->texcoord ? 2 : 1);
    const uint32_t body_texels = vertex_texels + (source->cluster.triangle_count + 3) / 4;
    const uint32_t room = BLOCK_TEXELS - packed->texel_count % BLOCK_TEXELS;
    const uint32_t start = packed->texel_count + (body_texels + source->material_count > room ? room : 0);

    uint32_t *to = packed->words + 4 * start;
    for (uint32_t vertex = 0; vertex < source->cluster.vertex_count; vertex++)
        to = write_vertex(source, vertex, to);
    for (uint32_t i = 0; i < source->material_count; i++) {
        const uint32_t texel = start + body_texels + i;
        uint32_t *header = packed->words + 4 * texel, *first = to;
        to = write_triangles(source, source->materials[i], to);
        const uint32_t triangles = (uint32_t)(to - first);
        header[0] = texel - start;
        header[1] = (uint32_t)(header - first);
        header[2] = triangles | source->level << 16;
        header[3] = bits_of(source->error);
        packed->pieces[packed->piece_count++] =
            (piece){source->number, texel, source->materials[i], triangles};
    }
    packed->texel_count = start + body_texels + source->material_count;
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

whittle_cut_status pack_page(const whittle_hierarchy *hierarchy, const whittle_cut_page *page,
                             packed_page *packed)
{
    const whittle_cut_info *info = whittle_cut_describe(hierarchy);
    decoded source = {.color = find_attribute(info, WHITTLE_CUT_COLOR),
                      .normal = find_attribute(info, WHITTLE_CUT_NORMAL),
                      .texcoord = find_attribute(info, WHITTLE_CUT_TEXCOORD),
                      .material = find_attribute(info, WHITTLE_CUT_MATERIAL),
                      .row_width = info->row_width,
                      .level = page->level,
                      .rows = calloc(info->row_width + 1, LIMIT * sizeof(whittle_cut_word))};
    whittle_cut_status status = WHITTLE_CUT_OK;
    packed->texel_count = packed->piece_count = 0;
    for (; source.number < page->cluster_count; source.number++) {
        status = source.rows && reserve(packed)
                     ? whittle_cut_decode(hierarchy, page->number, source.number, source.positions,
                                          source.rows, source.corners)
                     : WHITTLE_CUT_NO_MEMORY;
        if (status != WHITTLE_CUT_OK)
            break;
        whittle_cut_describe_cluster(hierarchy, page->number, source.number, &source.cluster);
        source.error = (float)(source.cluster.own.error / info->grid);
        enclose(info, &source.cluster, packed);
        list_materials(&source);
        write_cluster(&source, packed);
    }
    free(source.rows);
    return status;
}
