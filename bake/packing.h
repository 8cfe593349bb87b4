/* Packing charts onto pages, as large as they will go. */
#pragma once
#include "bake/charts.h"

typedef struct page_layout {
    uint32_t count, width, height; /* in texels */
} page_layout;

/* A point of the chart's plane is scaled, turned by right angles counter-clockwise, and moved. */
typedef struct placement {
    float scale;
    point2 offset;
    uint32_t turns, page;
} placement;

/* From a page's lower left corner, in texels. */
static inline point2 place_point(const placement *place, point2 at)
{
    const point2 turned = place->turns & 1 ? (point2){-at.y, at.x} : at;
    const float scale = place->turns & 2 ? -place->scale : place->scale;
    return (point2){turned.x * scale + place->offset.x, turned.y * scale + place->offset.y};
}

typedef struct packing {
    placement *places; /* by chart; NULL if the charts are too many for the pages */
    float scale;       /* of every chart but those that would then be larger than a page */
    /* Every aligned block of this many texels a side belongs to one chart, whose gutter is at least half a
     * block wide. So no mipmap mixes charts until its texels are larger than the blocks. */
    uint32_t block;
} packing;

/* False when `arena` has failed. */
bool pack_charts(packing *packing, const chart_set *charts, page_layout pages, arena *arena);

/* Packs at a scale of 1 onto one page, whose size it chooses: both sides are multiples of `step`. Only where
 * a side would exceed `most_side` is the scale smaller. False when `arena` has failed. */
bool pack_charts_unscaled(packing *packing, const chart_set *charts, uint32_t step, uint32_t most_side,
                          page_layout *page, arena *arena);
