/* The JSON of a glTF output. */
#pragma once
#include "io/extras.h"
#include "io/gltf/plan.h"
#include "io/output.h"

typedef struct gltf_contents {
    const gltf_plan *plan;
    const primitive_record *primitives; /* in the buffer's order */
    size_t primitive_count;
    const char *buffer_name; /* NULL for GLB, which has the images in the buffer */
    uint64_t images_offset, buffer_size;
} gltf_contents;

/* Collective. Completes what extras_describe gave to a glTF document. Only rank 0's counts, so the others
 * need no primitives. */
whittle_status gltf_describe(const output *output, const gltf_contents *contents, const extras *extras,
                             json_t *document);
