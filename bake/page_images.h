/* From finished tiles to encoded images, one for each page and map, which are a checkpoint's units. */
#pragma once
#include "bake/sites.h"
#include "bake/unwrap.h"
#include "io/image/made.h"
#include "store/driver.h"

static inline uint32_t page_image(const bake_plan *plan, uint64_t page, uint32_t map)
{
    return (uint32_t)page * plan->map_count + map;
}

typedef struct page_images {
    task *task;
    const page_table *table;
    const bake_plan *plan;
    made_images *made;
    whittle_image_format format;
    const journal *journal; /* or NULL */
    mesh identity;          /* by which the journal knows that a unit was made from these images */
    store *tiles;
} page_images;

page_images page_images_of(const page_table *table, const bake_plan *plan, made_images *made,
                           whittle_image_format format);

/* Collective, all three. The images come from a step that the checkpoint has sealed, or are made within a new
 * one. */
whittle_status page_images_replay(page_images *images, saved_step step);
void page_images_begin_step(page_images *images);
whittle_status page_images_end_step(page_images *images, saved_step *step);

/* Collective. If the checkpoint has all images of the pages, takes them from there. */
bool page_images_restore(page_images *images, share pages);

/* Otherwise each rank begins, and puts its tiles as sites_compose gives them. Encoding is collective. */
void page_images_begin_batch(page_images *images);
void page_images_put(page_images *images, uint32_t tile, uint32_t map, const texel *texels,
                     const uint8_t *is_gap, transparency found);
void page_images_encode(page_images *images, share pages);
