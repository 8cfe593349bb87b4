/* An opened hierarchy: its head, and which pages are resident. */
#pragma once
#include "format.h"

typedef struct page_slot {
    const page_record *page; /* NULL unless resident */
    /* Set once all the page's parents are usable: the one record through which walks reach it. These links
     * make a spatial tree of the groups. */
    const group_record *link;
    uint32_t held;         /* how many of the meshlets made from it are in usable pages */
    uint16_t parent_level; /* the lowest of those pages' */
    bool usable;
} page_slot;

struct whittle_hierarchy {
    whittle_cut_info info;
    head_record *head;
    page_slot *slots;
};

static inline const page_record *resident_page(const whittle_hierarchy *hierarchy, uint32_t page)
{
    return page < hierarchy->info.page_count ? hierarchy->slots[page].page : NULL;
}

static inline bool has_appearance(const whittle_cut_info *info)
{
    return info->format_version >= 2;
}

/* In grid steps. */
static inline float source_visual_error(const whittle_cut_info *info, const page_record *page,
                                        uint32_t source)
{
    return has_appearance(info) ? ((const float *)(page_appearance(page)->images + info->map_count))[source]
                                : page->sources[source].error;
}

static inline void model_position(const whittle_cut_info *info, const int32_t coordinates[3],
                                  double position[3])
{
    for (int axis = 0; axis < 3; axis++)
        position[axis] = info->origin[axis] + info->grid * coordinates[axis];
}
