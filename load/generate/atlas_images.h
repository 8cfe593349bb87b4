/* The images of a scan's atlas. Each rank paints a share of the pages, one at a time, into a temporary file
 * beside the output; from there the writers take them as they take any input's images. */
#pragma once
#include "io/extras.h"
#include "load/generate/atlas.h"

/* Starts as all zeroes. */
typedef struct atlas_images {
    extras extras; /* a material for each page */
    char temporary[PATH_MAX];
} atlas_images;

/* Collective. Close it after a failure too. */
whittle_status atlas_images_draw(atlas_images *images, task *task, const atlas *atlas, const char *output);
void atlas_images_close(atlas_images *images, const task *task);
