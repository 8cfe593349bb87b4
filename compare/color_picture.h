/* Drawing a mesh in its base colours, across ranks. */
#pragma once
#include "compare/base_colors.h"
#include "compare/survey.h"
#include "measure/canvas.h"
#include "measure/raster.h"

/* Collective. Leaves the whole picture in every rank's raster, as pixels for pixel_color. */
void draw_in_color(raster *raster, const camera *camera, const survey *drawn, base_colors *colors);

/* Of a pixel that is not 0, lightly shaded. */
rgb pixel_color(const base_colors *colors, uint64_t pixel);

/* Collective. Gives every rank the largest of all ranks' pixels. */
void merge_rasters(comm *comm, const raster *raster);
