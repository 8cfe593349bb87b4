/* Filling the pages of a new atlas from the input, across ranks. */
#pragma once
#include "bake/unwrap.h"
#include "io/image/made.h"
#include "store/driver.h"

typedef struct fill_options {
    double mean_distance; /* from the input to the mesh */
    double until;         /* the progress at the end */
    whittle_image_format format;
    saved_step *saved; /* see bake_goal */
} fill_options;

/* Collective. Makes an image for each page and map, numbered by page_image. It consumes the tiles. */
whittle_status fill_pages(const page_table *table, const bake_plan *plan, fill_options options,
                          made_images *made);
