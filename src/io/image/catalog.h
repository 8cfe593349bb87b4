/* The sizes of the images of `extras`, and which of them can be decoded. */
#pragma once
#include "io/extras.h"
#include "io/image/decode.h"

/* It is the same on every rank, and lives in the scratch arena. */
typedef struct image_catalog {
    const extras *extras;
    uint32_t count;
    image_info *images;      /* a width of 0 for one that is missing or cannot be decoded */
    image_problem *problems; /* what this rank has found of each; NULL unless damage is tolerated */
} image_catalog;

static inline bool catalog_can_decode(const image_catalog *catalog, uint64_t image)
{
    return image < catalog->count && catalog->images[image].width > 0;
}

/* Of those that can be decoded. */
uint64_t catalog_texels(const image_catalog *catalog);
/* A range of images for this rank, with about an even part of those texels. */
share catalog_share(const image_catalog *catalog, const comm *comm);

/* In these calls, each image that cannot be decoded gets one warning that names it and ends in `consequence`,
 * such as "it is kept as it is". An image is warned of only once in a job. */

/* Collective. Reads headers alone, and fails if an image is past the limits. */
whittle_status catalog_open(image_catalog *catalog, task *task, const extras *extras,
                            const char *consequence);
/* The same for the `chosen` images alone; the others count as missing. */
whittle_status catalog_open_some(image_catalog *catalog, task *task, const extras *extras, const bool *chosen,
                                 const char *consequence);

/* Collective. Reads the images through, to find those that are damaged or cut short. */
whittle_status catalog_verify(image_catalog *catalog, task *task, const char *consequence);

/* Local. Decodes one image; false if that did not reach its end. Damage fails the task, unless it is
 * tolerated.
 */
bool catalog_decode(const image_catalog *catalog, task *task, uint32_t image, unsigned reduction,
                    image_row_taker *take, void *context);

/* For a caller that can do without an image at the last moment, and so spare the verifying. The first call is
 * local. The second is collective, warns of the damage that decoding has met since, and tells if there was
 * any. */
void catalog_tolerate_damage(image_catalog *catalog, task *task);
bool catalog_report_damage(const image_catalog *catalog, task *task, const char *consequence);
