/* Showing a comparison. Both calls are collective; `heat` is from the original. */
#pragma once
#include "compare/base_colors.h"
#include "compare/deviation.h"
#include "io/extras.h"
#include "io/output.h"

/* Writes the original with a colour and an `error` field at each vertex. */
whittle_status write_heatmap(const deviation *heat, double color_scale, const char *path,
                             const extras *extras);

/* Writes a PNG of the original and the result, in their colours if they have any, and of the error. The
 * caller closes `png`. */
whittle_status write_picture(const deviation *heat, base_colors *colors[2],
                             const whittle_compare_report *report, output *png);
