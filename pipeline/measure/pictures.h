/* Showing a comparison. Both calls are collective and agree inside; `heat` is from the original. */
#pragma once
#include "io/extras.h"
#include "io/output.h"
#include "pipeline/measure/deviation.h"

/* Writes the original with a colour and an `error` field at each vertex. */
whittle_status write_heatmap(const deviation *heat, double color_scale, const char *path,
                             const extras *extras);

/* Writes a PNG of the original, the result and the error. The caller closes `png`. */
whittle_status write_picture(const deviation *heat, const whittle_compare_report *report, output *png);
