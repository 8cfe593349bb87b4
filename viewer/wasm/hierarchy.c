/* One hierarchy's runtime, with its structures flattened into numbers for src/hierarchy/. */
#include "bridge.h"
#include "pack.h"
#include <stdlib.h>
#include <string.h>

#define GIVE(...) memcpy(bridge_numbers, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}))
#define XYZ(vector) (vector)[0], (vector)[1], (vector)[2]
#define ADDRESS(pointer) ((double)(uintptr_t)(pointer))

enum { WANTED_CAPACITY = 256 };

static whittle_hierarchy *hierarchy;
static meshlet decoded;
static shown_field field;
static packed_page packed;
static whittle_cut_request wanted[WANTED_CAPACITY];
static whittle_cut cut = {.wanted = wanted, .wanted_capacity = WANTED_CAPACITY};

const char *EXPORT(status_message)(whittle_cut_status status)
{
    return whittle_cut_message(status);
}

whittle_cut_status EXPORT(open_head)(const void *bytes, size_t size)
{
    const whittle_cut_status status = whittle_cut_open(bytes, size, &hierarchy);
    if (status != WHITTLE_CUT_OK)
        return status;
    if (!meshlet_open(&decoded, hierarchy))
        return WHITTLE_CUT_NO_MEMORY;
    const whittle_cut_info *info = decoded.info;
    double clusters = 0, page_bytes = 0;
    for (uint32_t level = 0; level < info->level_count; level++) {
        clusters += (double)info->levels[level].clusters;
        page_bytes += (double)info->levels[level].bytes;
    }
    GIVE(XYZ(info->origin), XYZ(info->lower), XYZ(info->upper), info->grid, (double)info->levels[0].triangles,
         clusters, info->level_count, info->page_count, page_bytes, info->max_triangles, info->max_vertices,
         info->asset_count, (double)info->asset_table.offset, (double)info->asset_table.size,
         info->attribute_count, info->map_count, (double)info->atlas_texels,
         (double)info->levels[info->level_count - 1].bytes, !!decoded.color, !!decoded.normal,
         !!decoded.texcoord, !!decoded.material);
    return WHITTLE_CUT_OK;
}

void EXPORT(describe_attribute)(uint32_t index)
{
    const whittle_cut_attribute *attribute = &decoded.info->attributes[index];
    GIVE(attribute->kind, ADDRESS(attribute->name));
}

/* For the pages that are decoded from now on. No components bring the colours back. */
void EXPORT(show_field)(uint32_t attribute, uint32_t components)
{
    field = field_of(components ? &decoded.info->attributes[attribute] : NULL, components);
}

void EXPORT(describe_values)(void)
{
    GIVE(field.base, field.low, field.high, field.label_count, LISTED_LABELS);
}

void EXPORT(describe_label)(uint32_t index)
{
    GIVE(field.labels[index], label_color(field.labels[index]));
}

whittle_cut_status EXPORT(find_asset)(const void *table, uint32_t asset)
{
    whittle_cut_range range = {0};
    const whittle_cut_status status = whittle_cut_find_asset(hierarchy, table, asset, &range);
    GIVE((double)range.offset, (double)range.size);
    return status;
}

whittle_cut_status EXPORT(check_asset)(const void *table, uint32_t asset, const void *bytes)
{
    return whittle_cut_check_asset(hierarchy, table, asset, bytes);
}

whittle_cut_status EXPORT(add_page)(const void *bytes, size_t size)
{
    whittle_cut_page page = {0};
    const whittle_cut_status status = whittle_cut_add_page(hierarchy, bytes, size, &page);
    GIVE(page.number, (double)page.range.size, XYZ(page.lower), XYZ(page.upper));
    return status;
}

void EXPORT(remove_page)(uint32_t page)
{
    whittle_cut_remove_page(hierarchy, page);
}

bool EXPORT(describe_atlas)(uint32_t page, uint32_t map)
{
    whittle_cut_atlas atlas = {0};
    const bool found = whittle_cut_describe_atlas(hierarchy, page, map, &atlas);
    GIVE(atlas.width, atlas.height, atlas.offset, atlas.size);
    return found;
}

/* Takes the frame of the page's atlas, if it has one. */
whittle_cut_status EXPORT(decode_page)(uint32_t number)
{
    whittle_cut_page page;
    if (!whittle_cut_describe_page(hierarchy, number, &page))
        return WHITTLE_CUT_MISUSE;
    memcpy(packed.atlas_frame, bridge_numbers, sizeof packed.atlas_frame);
    const whittle_cut_status status = pack_page(&decoded, &field, &page, &packed);
    GIVE(XYZ(packed.lower), XYZ(packed.upper), page.cluster_count, ADDRESS(packed.words), packed.texel_count,
         ADDRESS(packed.pieces), packed.piece_count);
    return status;
}

static bool make_room(void)
{
    free(cut.clusters);
    free(cut.used);
    cut.clusters = calloc(cut.cluster_count + 1, 2 * sizeof *cut.clusters);
    cut.used = calloc(cut.used_count + 1, 2 * sizeof *cut.used);
    cut.cluster_capacity = cut.clusters ? 2 * (cut.cluster_count + 1) : 0;
    cut.used_capacity = cut.used ? 2 * (cut.used_count + 1) : 0;
    return cut.clusters && cut.used;
}

static whittle_cut_status select_with_transform(whittle_cut_query *query)
{
    memcpy(query->transform, bridge_numbers, sizeof query->transform);
    whittle_cut_status status = whittle_cut_select(hierarchy, query, &cut);
    if (status == WHITTLE_CUT_OK &&
        (cut.cluster_count > cut.cluster_capacity || cut.used_count > cut.used_capacity))
        status = make_room() ? whittle_cut_select(hierarchy, query, &cut) : WHITTLE_CUT_NO_MEMORY;
    GIVE(ADDRESS(cut.clusters), cut.cluster_count, ADDRESS(cut.used), cut.used_count,
         cut.wanted_count < WANTED_CAPACITY ? cut.wanted_count : WANTED_CAPACITY, cut.counts.culled_by_sphere,
         cut.counts.culled_by_box, cut.counts.culled_by_cone,
         cut.counts.groups_culled_by_sphere + cut.counts.groups_culled_by_box);
    return status;
}

/* Takes the transform. */
whittle_cut_status EXPORT(select_cut)(double projection_scale, double max_error, bool by_frustum,
                                      bool by_cone)
{
    return select_with_transform(&(whittle_cut_query){.eye = {XYZ(bridge_eye)},
                                                      .projection_scale = projection_scale,
                                                      .max_error = max_error,
                                                      .frustum = by_frustum ? &bridge_frustum : NULL,
                                                      .cull_backfaces = by_cone});
}

/* Takes the transform, and then a point. Nothing is culled, and errors are `part` of their distance. */
whittle_cut_status EXPORT(select_around)(double part)
{
    return select_with_transform(&(whittle_cut_query){
        .eye = {XYZ(bridge_numbers + 16)}, .projection_scale = 1, .max_error = part, .geometry_only = true});
}

/* Takes the transform. */
whittle_cut_status EXPORT(select_triangles)(uint32_t most)
{
    return select_with_transform(&(whittle_cut_query){.max_triangles = most, .geometry_only = true});
}

void EXPORT(describe_wanted)(uint32_t index)
{
    const whittle_cut_request *request = &wanted[index];
    GIVE(request->page, (double)request->range.offset, (double)request->range.size, request->priority);
}

/* Gives its box on the grid. */
void EXPORT(describe_meshlet)(uint32_t page, uint32_t number)
{
    whittle_cut_cluster cluster = {0};
    whittle_cut_describe_cluster(hierarchy, page, number, &cluster);
    GIVE(XYZ(cluster.lower), XYZ(cluster.upper), cluster.triangle_count);
}

whittle_cut_status EXPORT(decode_meshlet)(uint32_t page, uint32_t number)
{
    return meshlet_decode(&decoded, page, number);
}

/* Of the meshlet that was decoded last: its corners on the grid, their values if a field is shown, and its
 * material. */
void EXPORT(describe_triangle)(uint32_t triangle)
{
    for (uint32_t corner = 0; corner < 3; corner++) {
        const uint32_t vertex = decoded.corners[3 * triangle + corner];
        for (uint32_t axis = 0; axis < 3; axis++)
            bridge_numbers[3 * corner + axis] = decoded.positions[3 * vertex + axis];
        bridge_numbers[9 + corner] = field.attribute ? field_value(&field, meshlet_row(&decoded, vertex)) : 0;
    }
    bridge_numbers[12] = meshlet_material(&decoded, triangle);
}
