/* Which pages are resident, and which of those a cut may use. */
#include "hierarchy.h"
#include <math.h>
#include <string.h>

static bool lies_in_stream(const head_record *head, const group_record *group)
{
    return group->page < head->page_count && group->offset <= head->asset_table &&
           group->size <= head->asset_table - group->offset;
}

/* NULL for what is none of the three. */
static const char *image_type(const page_record *page, image_record image)
{
    const char *file = (const char *)page + image.offset;
    if (image.size < 12 || image.offset > page->group.size || image.size > page->group.size - image.offset)
        return NULL;
    if (!memcmp(file, "\xff\xd8\xff", 3))
        return "image/jpeg";
    if (!memcmp(file, "\x89PNG", 4))
        return "image/png";
    return !memcmp(file, "RIFF", 4) && !memcmp(file + 8, "WEBP", 4) ? "image/webp" : NULL;
}

static bool is_atlas_side(uint32_t side)
{
    return side && side <= WHITTLE_CUT_ATLAS_LIMIT && side % WHITTLE_CUT_ATLAS_STEP == 0;
}

static bool has_valid_atlas(const whittle_cut_info *info, const page_record *page)
{
    const appearance_record *atlas = page_appearance(page);
    if (!has_appearance(info) || (!atlas->width && !atlas->height))
        return true;
    for (uint32_t map = 0; map < info->map_count; map++)
        if (!image_type(page, atlas->images[map]))
            return false;
    return is_atlas_side(atlas->width) && is_atlas_side(atlas->height);
}

static bool has_valid_records(const whittle_hierarchy *hierarchy, const page_record *page)
{
    const head_record *head = hierarchy->head;
    const whittle_cut_info *info = &hierarchy->info;
    const size_t geometry = sizeof *page + page->source_count * sizeof(group_record) +
                            page->meshlet_count * sizeof(meshlet_record) +
                            (has_appearance(info) ? appearance_size(info->map_count, page->source_count) : 0);
    if (!lies_in_stream(head, &page->group) || page->level >= head->level_count ||
        geometry + PAGE_PADDING > page->group.size || !has_valid_atlas(info, page))
        return false;
    const meshlet_record *meshlets = page_meshlets(page);
    uint32_t at = 0;
    for (uint32_t i = 0; i < page->source_count; i++) {
        const group_record *source = &page->sources[i];
        if (!lies_in_stream(head, source) || source->page <= page->group.page || !source->held ||
            source->held > page->meshlet_count - at)
            return false;
        for (const uint32_t end = at + source->held; at < end; at++)
            if (meshlets[at].source != i)
                return false;
    }
    for (const meshlet_record *meshlet = meshlets; meshlet < meshlets + page->meshlet_count; meshlet++)
        if ((meshlet >= meshlets + at && meshlet->source != NO_SOURCE) ||
            meshlet->geometry > page->group.size - PAGE_PADDING ||
            meshlet->last_vertex >= head->max_vertices || meshlet->last_triangle >= head->max_triangles)
            return false;
    return true;
}

/* A page's level must be below its parents', which bounds every recursion even in a damaged file. */
static bool is_ready(const page_slot *slot)
{
    return slot->page && slot->link && slot->page->level < slot->parent_level;
}

static void take_into_use(whittle_hierarchy *hierarchy, page_slot *slot)
{
    if (slot->usable || !is_ready(slot))
        return;
    slot->usable = true;
    const page_record *page = slot->page;
    for (const group_record *source = page->sources; source < page->sources + page->source_count; source++) {
        page_slot *finer = &hierarchy->slots[source->page];
        if (!finer->held || page->level < finer->parent_level)
            finer->parent_level = (uint16_t)page->level;
        finer->held += source->held;
        if (finer->held == source->made && !finer->link) {
            finer->link = source;
            take_into_use(hierarchy, finer);
        }
    }
}

static void take_out_of_use(whittle_hierarchy *hierarchy, page_slot *slot)
{
    if (!slot->usable)
        return;
    slot->usable = false;
    const page_record *page = slot->page;
    for (const group_record *source = page->sources; source < page->sources + page->source_count; source++) {
        page_slot *finer = &hierarchy->slots[source->page];
        finer->held -= source->held;
        if (finer->link == source || (finer->link && finer->held < finer->link->made)) {
            finer->link = NULL;
            take_out_of_use(hierarchy, finer);
        }
    }
}

whittle_cut_status whittle_cut_add_page(whittle_hierarchy *hierarchy, const void *bytes, size_t size,
                                        whittle_cut_page *added)
{
    if ((uintptr_t)bytes % 8)
        return WHITTLE_CUT_MISUSE;
    const page_record *page = bytes;
    if (size < sizeof *page || page->group.size < sizeof *page || page->group.size > size ||
        page->checksum != page_checksum(page) || !has_valid_records(hierarchy, page))
        return WHITTLE_CUT_DAMAGED;
    whittle_cut_remove_page(hierarchy, page->group.page);
    page_slot *slot = &hierarchy->slots[page->group.page];
    slot->page = page;
    take_into_use(hierarchy, slot);
    if (added)
        whittle_cut_describe_page(hierarchy, page->group.page, added);
    return WHITTLE_CUT_OK;
}

void whittle_cut_remove_page(whittle_hierarchy *hierarchy, uint32_t page)
{
    if (!resident_page(hierarchy, page))
        return;
    take_out_of_use(hierarchy, &hierarchy->slots[page]);
    hierarchy->slots[page].page = NULL;
}

bool whittle_cut_describe_page(const whittle_hierarchy *hierarchy, uint32_t page, whittle_cut_page *described)
{
    const page_record *record = resident_page(hierarchy, page);
    if (!record)
        return false;
    *described = (whittle_cut_page){.range = {record->group.offset, record->group.size},
                                    .number = page,
                                    .level = record->level,
                                    .cluster_count = record->meshlet_count,
                                    .usable = hierarchy->slots[page].usable};
    for (uint32_t i = 0; i < record->meshlet_count; i++) {
        described->vertex_count += page_meshlets(record)[i].last_vertex + 1u;
        described->triangle_count += page_meshlets(record)[i].last_triangle + 1u;
    }
    for (uint32_t i = 0; i < record->source_count; i++)
        described->needed |= hierarchy->slots[record->sources[i].page].usable;
    model_position(&hierarchy->info, record->group.lower, described->lower);
    model_position(&hierarchy->info, record->group.upper, described->upper);
    return true;
}

bool whittle_cut_describe_atlas(const whittle_hierarchy *hierarchy, uint32_t page, uint32_t map,
                                whittle_cut_atlas *described)
{
    const page_record *holder = resident_page(hierarchy, page);
    if (!holder || map >= hierarchy->info.map_count || !page_appearance(holder)->width)
        return false;
    const appearance_record *atlas = page_appearance(holder);
    const image_record image = atlas->images[map];
    *described = (whittle_cut_atlas){atlas->width,
                                     atlas->height,
                                     image.offset,
                                     image.size,
                                     image_type(holder, image),
                                     .texel_size = hierarchy->info.grid * atlas->texel_size};
    return true;
}

static whittle_cut_bounds group_bounds(const whittle_cut_info *info, const group_record *group)
{
    whittle_cut_bounds bounds = {.radius = info->grid * group->radius, .error = info->grid * group->error};
    model_position(info, group->center, bounds.center);
    return bounds;
}

bool whittle_cut_describe_cluster(const whittle_hierarchy *hierarchy, uint32_t page, uint32_t cluster,
                                  whittle_cut_cluster *described)
{
    const whittle_cut_info *info = &hierarchy->info;
    const page_record *holder = resident_page(hierarchy, page);
    if (!holder || cluster >= holder->meshlet_count)
        return false;
    const meshlet_record *record = &page_meshlets(holder)[cluster];
    *described =
        (whittle_cut_cluster){.vertex_count = record->last_vertex + 1u,
                              .triangle_count = record->last_triangle + 1u,
                              .finer_page = WHITTLE_CUT_NO_PAGE,
                              .radius = info->grid * record->radius,
                              .cone_sine = record->sine / (double)NO_CONE,
                              .own = {.radius = info->grid * record->radius, .error = info->finest_error},
                              .parent = group_bounds(info, &holder->group),
                              .own_visual_error = info->finest_error};
    described->parent_visual_error =
        has_appearance(info) ? info->grid * page_appearance(holder)->visual_error : described->parent.error;
    const double axis_length = sqrt(cone_axis_squared(record));
    for (int axis = 0; axis < 3; axis++) {
        described->lower[axis] = record->lower[axis];
        described->upper[axis] = record->upper[axis];
        described->center[axis] = info->origin[axis] + info->grid * meshlet_middle(record, axis);
        described->own.center[axis] = described->center[axis];
        described->cone_axis[axis] = axis_length > 0 ? record->axis[axis] / axis_length : 0;
    }
    if (record->source != NO_SOURCE) {
        described->finer_page = holder->sources[record->source].page;
        described->own = group_bounds(info, &holder->sources[record->source]);
        described->own_visual_error = info->grid * source_visual_error(info, holder, record->source);
    }
    return true;
}
