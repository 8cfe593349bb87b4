/* A scan's texture atlas. Pages are grids of equal blocks, and each tile packs its charts into a run of
 * blocks of its own, so that a page can be painted from a few tiles. */
#pragma once
#include "load/generate/scan.h"

enum { PAGE_SIDE = 1024 };          /* the most texels along a page */
enum { WORD_U, WORD_V, WORD_PAGE }; /* of a vertex's attributes */

typedef struct atlas {
    const scan *scan;
    layout layout;
    uint64_t *first_blocks; /* for each tile, and one past the last */
    uint32_t block_side;    /* in texels */
    uint32_t gutter;        /* the texels that a chart keeps around itself */
    uint32_t columns;       /* of blocks; a full page has as many rows */
    uint32_t page_count;
} atlas;

typedef struct atlas_page {
    uint32_t width, height;
    share blocks;
} atlas_page;

/* Collective. Fails if the charts cannot take about `texels`. Its table stays in the task's scratch. */
whittle_status atlas_plan(atlas *atlas, task *task, const scan *scan, uint64_t texels);

atlas_page atlas_page_at(const atlas *atlas, uint32_t page);

/* A tile of the scan, with a vertex for each wedge. False on failure. */
bool atlas_make_tile(const atlas *atlas, uint64_t index, arena *arena, mesh *textured);
