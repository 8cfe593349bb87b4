/* A site is what the input shows at one place: its material, its vertex colour, its normal, and where its
 * textures are read. The rank that holds the place describes it; the rank that asked turns it into texels. */
#pragma once
#include "bake/gutters.h"
#include "bake/lookup.h"
#include "bake/materials.h"
#include "bake/rasterize.h"

/* A site is a row of words that starts with the material. Each offset is 0 where sites have no such part. */
typedef struct site_layout {
    const bake_plan *plan;
    const attribute *material, *color, *normal, *texcoord; /* of the input */
    uint32_t width;
    uint32_t tint; /* red, green, blue and alpha, in linear light */
    uint32_t unit_normal;
    uint32_t places[MOST_MAPS]; /* u, v and the footprint */
    uint32_t frames[MOST_MAPS]; /* the tangent and the bitangent of a normal map */
} site_layout;

site_layout site_layout_of(const bake_plan *plan);

/* The colours of a face's corners, in linear light. */
void read_tints(const mesh *surface, size_t face, const attribute *colors, float4 tints[3]);

/* `spacing` is the side of the square that a sample averages, in model units. */
void sites_describe(const site_layout *layout, const mesh *surface, const nearest_hit *hits, size_t count,
                    double spacing, attribute_word *sites);

/* Asks for all that the sites show of images, to be answered in `bin`. */
void sites_ask(const site_layout *layout, const attribute_word *sites, size_t count, uint32_t bin,
               lookup *lookup);

/* The samples of one window, with their sites and the lookup's answers. */
typedef struct sampled_window {
    const mesh *faces;
    texel_window window;
    size_t count, answer_count;
    const texel_sample *samples;
    const attribute_word *sites;
    const lookup_answer *answers;
} sampled_window;

/* How much of a map is not opaque, in 255ths of a texel. */
typedef struct transparency {
    uint64_t texels,
        lacking;   /* that are covered; and their alpha's sum, taken from theirs if all were opaque */
    bool is_shown; /* some is in a material that blends or masks */
} transparency;

/* Fills the window's texels of one map, from the bottom row up, and sets `is_gap` to 1 where there is no
 * sample. */
transparency sites_compose(const site_layout *layout, const sampled_window *sampled, uint32_t map,
                           texel *texels, uint8_t *is_gap, arena *scratch);
