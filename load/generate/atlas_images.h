/* The images of a scan's atlas. Each rank paints a share of the pages, one at a time, into a temporary file
 * beside the output; from there the writers take them as they take any input's images. */
#pragma once
#include "io/extras.h"
#include "load/generate/atlas.h"

/* Collective. Gives `extras`, which starts as all zeroes, a material for each page. Close it after a failure
 * too. */
whittle_status atlas_images_draw(extras *extras, task *task, const atlas *atlas, const char *output);
