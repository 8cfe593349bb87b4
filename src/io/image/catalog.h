/* The sizes of the images of `extras`, and which of them can be decoded. */
#pragma once
#include "io/extras.h"
#include "io/image/decode.h"

/* It is the same on every rank, and lives in the scratch arena. */
typedef struct image_catalog {
    const extras *extras;
    uint32_t count;
    image_info *images; /* a width of 0 for one that is missing or cannot be decoded */
} image_catalog;

static inline bool catalog_can_decode(const image_catalog *catalog, uint64_t image)
{
    return image < catalog->count && catalog->images[image].width > 0;
}

/* Of those that can be decoded. */
uint64_t catalog_texels(const image_catalog *catalog);
/* A range of images for this rank, with about an even part of those texels. */
share catalog_share(const image_catalog *catalog, const comm *comm);

/* In both calls, each image that cannot be decoded gets one warning that names it and ends in `consequence`,
 * such as "it is kept as it is". An image is warned of only once in a job. */

/* Collective. Reads headers alone, and fails if an image is past the limits. */
whittle_status catalog_open(image_catalog *catalog, task *task, const extras *extras,
                            const char *consequence);

/* Collective. Reads the images through, to find those that are damaged or cut short. */
whittle_status catalog_verify(image_catalog *catalog, task *task, const char *consequence);

/* Local. Decodes one image. Damage fails the task, so verify the catalog first. */
void catalog_decode(const image_catalog *catalog, task *task, uint32_t image, unsigned reduction,
                    image_row_taker *take, void *context);
