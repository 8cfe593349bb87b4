/* The JSON of a glTF output. */
#pragma once
#include "io/extras.h"
#include "io/gltf/plan.h"
#include "io/output.h"

typedef struct describer {
    const gltf_plan *plan;
    json_t *document;
    json_t *semantics;               /* the index of each array, by its name */
    uint64_t offset, decoded_offset; /* of the next view: in the file, and in meshopt's buffer without data */
    size_t filled[2];                /* the accessors and the views before these have no gaps */
} describer;

/* Both take over `item`, and give its index. The second is for "accessors" and "bufferViews", in which it
 * fills the gaps that a kept scene has. */
json_int_t gltf_append(json_t *document, const char *key, json_t *item);
json_int_t describer_add(describer *describer, const char *key, json_t *item);

/* New objects for the next views of the buffer, by the describer's plan: the accessors by semantic, and a
 * whole primitive. */
json_t *describe_arrays(describer *describer, const primitive_record *primitive);
json_t *describe_primitive(describer *describer, const primitive_record *primitive);

typedef struct gltf_contents {
    const gltf_plan *plan;
    const primitive_record *primitives; /* in the buffer's order */
    size_t primitive_count;
    void (*describe_scene)(describer *describer, void *context); /* if not NULL, in place of those three */
    void *context;
    const char *buffer_name; /* NULL for GLB, which has the images in the buffer */
    uint64_t images_offset, buffer_size;
} gltf_contents;

/* Collective. Completes what extras_describe gave to a glTF document. Only rank 0's counts, so the others
 * need no primitives. */
whittle_status gltf_describe(const output *output, const gltf_contents *contents, const extras *extras,
                             json_t *document);
