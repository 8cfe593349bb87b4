/* Filtered colours from the images of a mesh, across ranks.
 *
 * Requests are grouped by image and by band of rows. One rank decodes each image, and answers each band as
 * its rows go by, so memory follows an image's width. Ranks share an image only if it has most of the
 * requests.
 *
 * A JPEG or WebP is decoded at the scale that its finest request needs. So the answers are the same bytes for
 * any ranks and budget, provided that the set of requests in one lookup is. */
#pragma once
#include "bake/texels.h"
#include "io/image/catalog.h"
#include "store/send_buffer.h"

typedef struct lookup_request {
    uint32_t sampler;
    float u, v; /* from the image's top left, after any texture transform */
    float
        footprint; /* the side of the square to average, as the root of its area in u and v; 0 is bilinear */
    uint32_t bin;  /* for the answer, on the rank `bin % ranks` */
    uint32_t tag;  /* the asker's own */
} lookup_request;

typedef struct lookup_answer {
    uint32_t tag, sampler;
    uint16_t value[4]; /* linear, from 0 to 65535, with straight alpha */
} lookup_answer;

typedef struct lookup {
    task *task;
    const image_catalog *catalog;
    const sampler *samplers;
    uint32_t sampler_count;
    struct sampler_state *states;
    store *requests;
    send_buffer buffer;
} lookup;

/* Every rank makes this call, with the same samplers, whose images the catalog can decode. Each decodes its
 * image anew, so list equal ones once. It borrows them, and takes memory from the scratch arena. */
void lookup_open(lookup *lookup, task *task, const image_catalog *catalog, const sampler *samplers,
                 uint32_t sampler_count);

/* Local. It takes nothing from the arena, and does nothing once the task has failed. */
void lookup_ask(lookup *lookup, const lookup_request *requests, size_t count);

/* Collective, and ends the lookup: call it after a failure too. Fills `answers` and exchanges it. A bin's
 * answers come from store_read_items or store_take_some, in no fixed sequence. */
whittle_status lookup_answer_all(lookup *lookup, store *answers);
