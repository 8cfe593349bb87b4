/* Opening a hierarchy, and finding its assets. */
#include "hierarchy.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t stream_checksum(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

const char *whittle_cut_message(whittle_cut_status status)
{
    switch (status) {
    case WHITTLE_CUT_OK:
        return "no error";
    case WHITTLE_CUT_FOREIGN:
        return "not a hierarchy; make one with `whittle hierarchy`";
    case WHITTLE_CUT_NEWER:
        return "the hierarchy was written by a newer version of whittle";
    case WHITTLE_CUT_DAMAGED:
        return "the hierarchy is damaged: it is cut short or fails a checksum";
    case WHITTLE_CUT_NO_MEMORY:
        return "out of memory";
    case WHITTLE_CUT_BAD_VERSION:
        return "the query is for a newer whittle, or was not started from whittle_cut_defaults";
    default:
        return "misaligned bytes, an absent page or cluster, or a singular transform";
    }
}

static const whittle_cut_attribute *head_attributes(const head_record *head)
{
    return (const whittle_cut_attribute *)(head->levels + head->level_count);
}

static bool has_valid_sizes(const head_record *head)
{
    const uint64_t tables = (uint64_t)head->level_count * sizeof(whittle_cut_level) +
                            (uint64_t)head->attribute_count * sizeof(whittle_cut_attribute) +
                            (head->version >= 2 ? sizeof(baking_record) : 0);
    return head->head_size == sizeof *head + tables && head->level_count && head->level_count <= MAX_LEVELS &&
           head->max_triangles <= WHITTLE_CUT_CLUSTER_LIMIT &&
           head->max_vertices <= WHITTLE_CUT_CLUSTER_LIMIT && head->asset_table <= head->size &&
           head->asset_count <= (head->size - head->asset_table) / sizeof(asset_record) && head->page_count &&
           head->page_count <= head->asset_table / sizeof(page_record) && head->root.page == 0 &&
           head->root.size <= head->size && head->grid > 0 && isfinite(head->grid);
}

static bool measure_row(const head_record *head, uint32_t *row_width)
{
    *row_width = 0;
    for (uint32_t i = 0; i < head->attribute_count; i++) {
        const whittle_cut_attribute *attribute = &head_attributes(head)[i];
        if (attribute->kind > WHITTLE_CUT_FACE_LABEL || attribute->source_type > 7 ||
            attribute->offset != *row_width || !attribute->width || attribute->width > 4 ||
            attribute->name[sizeof attribute->name - 1])
            return false;
        *row_width += attribute->width;
    }
    return true;
}

static bool has_attribute(const head_record *head, uint32_t kind, uint32_t width)
{
    for (uint32_t i = 0; i < head->attribute_count; i++)
        if (head_attributes(head)[i].kind == kind)
            return head_attributes(head)[i].width == width;
    return false;
}

/* A renderer of atlases reads both attributes without looking. */
static bool has_valid_baking(const head_record *head, baking_record baking)
{
    if (!baking.map_count)
        return !baking.material_count;
    return baking.map_count <= WHITTLE_CUT_MAP_LIMIT && baking.material_count &&
           has_attribute(head, WHITTLE_CUT_TEXCOORD, 2) && has_attribute(head, WHITTLE_CUT_MATERIAL, 1);
}

static whittle_cut_status adopt_head(whittle_hierarchy *hierarchy)
{
    const head_record *head = hierarchy->head;
    uint32_t row_width = 0;
    if (head->checksum != head_checksum(head) || !has_valid_sizes(head) || !measure_row(head, &row_width))
        return WHITTLE_CUT_DAMAGED;
    const baking_record baking = head->version >= 2
                                     ? *(const baking_record *)(head_attributes(head) + head->attribute_count)
                                     : (baking_record){0};
    if (!has_valid_baking(head, baking))
        return WHITTLE_CUT_DAMAGED;
    hierarchy->info = (whittle_cut_info){
        .size = head->size,
        .origin = {head->origin[0], head->origin[1], head->origin[2]},
        .grid = head->grid,
        .finest_error = head->finest_error,
        .page_count = head->page_count,
        .level_count = head->level_count,
        .attribute_count = head->attribute_count,
        .row_width = row_width,
        .max_triangles = head->max_triangles,
        .max_vertices = head->max_vertices,
        .asset_count = head->asset_count,
        .asset_table = {head->asset_table, (uint64_t)head->asset_count * sizeof(asset_record)},
        .levels = head->levels,
        .attributes = head_attributes(head),
        .format_version = head->version,
        .map_count = baking.map_count,
        .baked_material_count = baking.material_count,
        .atlas_texels = baking.texels};
    memcpy(hierarchy->info.lower, head->lower, sizeof head->lower);
    memcpy(hierarchy->info.upper, head->upper, sizeof head->upper);
    hierarchy->slots = calloc(head->page_count, sizeof(page_slot));
    if (!hierarchy->slots)
        return WHITTLE_CUT_NO_MEMORY;
    hierarchy->slots[0] = (page_slot){.link = &head->root, .parent_level = MAX_LEVELS};
    return WHITTLE_CUT_OK;
}

whittle_cut_status whittle_cut_open(const void *bytes, size_t size, whittle_hierarchy **hierarchy)
{
    *hierarchy = NULL;
    head_record head;
    if (size < sizeof head.magic || memcmp(bytes, HIERARCHY_MAGIC, sizeof head.magic) != 0)
        return WHITTLE_CUT_FOREIGN;
    if (size < sizeof head)
        return WHITTLE_CUT_DAMAGED;
    memcpy(&head, bytes, sizeof head);
    if (head.version > WHITTLE_CUT_VERSION)
        return WHITTLE_CUT_NEWER;
    if (!head.version || head.head_size < sizeof head || head.head_size > size)
        return WHITTLE_CUT_DAMAGED;

    whittle_hierarchy *opened = calloc(1, sizeof *opened + head.head_size);
    if (!opened)
        return WHITTLE_CUT_NO_MEMORY;
    opened->head = memcpy(opened + 1, bytes, head.head_size);
    const whittle_cut_status status = adopt_head(opened);
    if (status == WHITTLE_CUT_OK)
        *hierarchy = opened;
    else
        whittle_cut_close(opened);
    return status;
}

void whittle_cut_close(whittle_hierarchy *hierarchy)
{
    if (hierarchy)
        free(hierarchy->slots);
    free(hierarchy);
}

const whittle_cut_info *whittle_cut_describe(const whittle_hierarchy *hierarchy)
{
    return &hierarchy->info;
}

static asset_record read_asset(const void *table, uint32_t asset)
{
    asset_record record;
    memcpy(&record, (const char *)table + asset * sizeof record, sizeof record);
    return record;
}

whittle_cut_status whittle_cut_find_asset(const whittle_hierarchy *hierarchy, const void *table,
                                          uint32_t asset, whittle_cut_range *range)
{
    const whittle_cut_info *info = &hierarchy->info;
    if (asset >= info->asset_count)
        return WHITTLE_CUT_MISUSE;
    const asset_record record = read_asset(table, asset);
    if (stream_checksum(table, (size_t)info->asset_table.size) != hierarchy->head->asset_table_checksum ||
        record.offset > info->size || record.size > info->size - record.offset)
        return WHITTLE_CUT_DAMAGED;
    *range = (whittle_cut_range){record.offset, record.size};
    return WHITTLE_CUT_OK;
}

whittle_cut_status whittle_cut_check_asset(const whittle_hierarchy *hierarchy, const void *table,
                                           uint32_t asset, const void *bytes)
{
    if (asset >= hierarchy->info.asset_count)
        return WHITTLE_CUT_MISUSE;
    const asset_record record = read_asset(table, asset);
    return stream_checksum(bytes, (size_t)record.size) == record.checksum ? WHITTLE_CUT_OK
                                                                          : WHITTLE_CUT_DAMAGED;
}
