/* The base colour at any place of a mesh: its material's factor, times its vertices' colour, times its
 * texture, in linear light. Alpha and lighting play no part. */
#pragma once
#include "bake/lookup.h"

typedef struct base_colors {
    task *task;
    bool has_color; /* from vertices, textures, or materials that differ */
    const attribute *color, *label;
    struct base_material *materials; /* by label, and then one for faces that have none */
    uint32_t material_count, sampler_count;
    sampler *samplers;
    bool lacks_image;
    image_catalog catalog;
    void (*to_linear)(float *values, size_t count), (*to_srgb)(float *values, size_t count);
} base_colors;

/* Collective. It borrows both, and lives in the scratch arena. */
whittle_status base_colors_open(base_colors *colors, task *task, const layout *layout, const extras *extras);

typedef struct linear_color {
    uint16_t channels[3];
} linear_color;

/* All that is known of a colour before its texture is looked up. */
typedef struct surface_color {
    linear_color tint;
    uint16_t has_texture;
    uint32_t sampler;
    float texcoord[2];
} surface_color;

/* `weights` are those of the face's corners. */
surface_color base_color_at(const base_colors *colors, const mesh *mesh, size_t face, const float weights[3]);

/* Texture lookups that come back to the rank that asks. */
typedef struct color_lookup {
    base_colors *colors;
    lookup lookup;
} color_lookup;

/* Every rank makes this call. It takes memory from the scratch arena. */
void color_lookup_open(color_lookup *lookup, base_colors *colors);
/* Local. Gives the tint, to be put in slot `slot`. `footprint` is as in lookup_request. */
linear_color color_lookup_ask(color_lookup *lookup, const surface_color *color, float footprint,
                              uint32_t slot);
/* Collective. Multiplies each slot's linear_color by its texture; they lie `stride` bytes apart. An image
 * that turns out to be damaged gets a warning, and sets `lacks_image`. */
whittle_status color_lookup_finish(color_lookup *lookup, void *slots, size_t stride);
