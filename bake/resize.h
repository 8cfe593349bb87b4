/* Shrinking an image as its rows go by. Each new texel is the average of the area that it covers: a wider
 * filter would mix an atlas's neighbouring charts. */
#pragma once
#include "bake/texels.h"
#include "io/image/image.h"

typedef struct resizer {
    texel_kind kind;
    texel_table table;
    uint32_t from[2], to[2];
    double steps[2]; /* a new texel's sides, in those that come */
    uint32_t rows_taken, rows_given;
    float4 *row, *sums, *averages;
    uint8_t *bytes;
    image_row_taker *take;
    void *context;
} resizer;

/* The image's rows will come at `reduction`, where it is no smaller than `to`. */
void resizer_open(resizer *resizer, const image_info *image, unsigned reduction, texel_kind kind,
                  const uint32_t to[2], image_row_taker *take, void *context, arena *arena);
image_row_taker resizer_add_row;
