/* A new atlas for a distributed mesh. Each cluster gets pages of its own, which are cut into tiles for the
 * ranks to fill. */
#pragma once
#include "bake/materials.h"
#include "bake/rasterize.h"

/* In samples. A tile's working memory is a few hundred bytes for each. */
enum { TILE_SIDE = 128 };

typedef struct page {
    uint32_t width, height;
    uint32_t first_tile, columns; /* its tiles run row by row, from the lower left */
    double texel_size;            /* in model units */
    bool follows_on;              /* it has more of the same cluster as the page before */
} page;

/* Apart from the tiles, it is the same on every rank. Its tables are in the scratch arena. */
typedef struct page_table {
    uint32_t count;
    page *pages;      /* and one more, with the count of all tiles */
    uint32_t samples; /* along each side of a texel */
    uint64_t texels, charts;
    uint32_t *page_of_tile;
    partition tile_ranks; /* the tile's number modulo the ranks, as a lookup needs */
    layout layout;
    store *tiles; /* a bin for each, with a packed mesh of the faces that reach it */
    /* The pairs of a page and a group that have faces, rising. A label of the mesh indexes them. A group that
     * is not baked has page 0. */
    const keyed *materials;
    size_t material_count;
} page_table;

static inline uint32_t tile_side(const page_table *table)
{
    return TILE_SIDE / table->samples;
}

texel_window tile_window(const page_table *table, uint32_t tile);

/* Collective. Replaces `result` by `shape` with coordinates on pages of up to `texels` together, and with
 * tangents if the plan has normal maps. The caller destroys the tiles, after a failure too. */
whittle_status unwrap_mesh(page_table *table, distributed_mesh *result, distributed_mesh *shape,
                           const bake_plan *plan, uint64_t texels, uint32_t samples);
