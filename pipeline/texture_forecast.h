/* What a planned job would do with its textures, from the images' headers alone. Islands and tiling show only
 * in the faces, so every material is taken to be a scan's atlas. */
#pragma once
#include "load/load.h"
#include <whittle/plan.h>

typedef struct output_forecast {
    bool is_baked, bakes_colors, has_tangents;
    double image_bytes; /* 0 for those that it shares with an earlier level */
} output_forecast;

typedef struct texture_forecast {
    output_forecast *outputs; /* for each level, or else one; in the scratch arena */
    bool copies_input;
    double held_bytes;                              /* by baking, at once */
    double decoded_texels, samples, encoded_texels; /* over all levels */
    double paged_texels, rank_bytes; /* of a hierarchy's atlases, and what a rank needs to make them */
} texture_forecast;

/* Collective. */
whittle_status forecast_textures(texture_forecast *forecast, task *task, const whittle_files *files,
                                 const whittle_plan_options *options, const input_size *input,
                                 const extras *extras);
