/* Images that the job makes. Each is encoded by one rank, and waits in a temporary file beside the output,
 * where any rank can read it as it reads an input's images.
 * Beside an output that names its images, they take the names that made_files.h describes. */
#pragma once
#include "io/extras.h"
#include "io/image/encode.h"
#include "store/store.h"

/* It must not be moved. */
typedef struct made_images {
    task *task;
    const char *output;
    uint32_t count;
    struct made_image *images;
    store *parts;
    uint32_t open_image; /* the one being encoded */
    struct output *file;
    image_byte_taker *copy; /* may be set, to be given each image's bytes as they are encoded */
    void *copy_context;
} made_images;

/* Every rank makes this call, with the same `count` of numbers, not all of which need be used. `output` is
 * the path that names follow, in which "{}" may stand for the levels that share them. It takes memory from
 * the scratch arena. */
void made_images_open(made_images *made, task *task, const char *output, uint32_t count);
/* After any failure too, and when it is all zeroes. */
void made_images_close(made_images *made);

/* Local. One rank makes each image, one at a time: from all its texels, or through an encoder that it closes.
 */
void made_image_put(made_images *made, uint32_t number, const image_spec *spec, const uint8_t *texels);
image_encoder *made_image_begin(made_images *made, uint32_t number, const image_spec *spec);
/* Forgets one that could not be finished. Its number cannot be used again. */
void made_image_drop(made_images *made, uint32_t number);
/* Or from the bytes that `copy` was given in an earlier run. */
void made_image_restore(made_images *made, uint32_t number, const image_spec *spec, record_list parts);

/* Collective. Moves the images to the file, which lasts until `extras` is closed. */
whittle_status made_images_seal(made_images *made, extras *extras);

/* After that, on every rank. A new record for extras_add_image, or NULL if no rank made the image. `label`
 * tells it from the others, as "color-0" does. */
json_t *made_image_record(const made_images *made, uint32_t number, const char *label);
/* The same for one that is then treated as an input's: it may be converted, and its file is named `label`. */
json_t *made_image_as_input(const made_images *made, uint32_t number, const char *label);
