/* The JSON of a kept scene, on rank 0. The scene's own document is shared and never changed. */
#pragma once
#include "io/gltf/describe.h"
#include "io/gltf/kept_arrays.h"

typedef struct kept_describer {
    describer *describer;
    const output *output;
    const kept_scene *scene;
    const layout *layout;
    part_plan planned;
    json_t *made;      /* for each part, an array of its primitives, or null */
    json_t *primitive; /* the last of those */
    json_t *omissions;
    uint64_t matte; /* the material for those that have none, once there is one */
} kept_describer;

/* The groups come in the buffer's order. */
void kept_describe_begin(kept_describer *kept, describer *describer, const output *output,
                         const kept_scene *scene, const layout *layout);
void kept_describe_group(kept_describer *kept, uint32_t number, uint32_t group,
                         const primitive_record *record);
void kept_describe_end(kept_describer *kept);
