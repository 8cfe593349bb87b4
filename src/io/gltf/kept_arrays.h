/* The arrays that a part of a kept scene is written with. */
#pragma once
#include "io/gltf/kept.h"
#include "io/gltf/plan.h"
#include "io/output.h"

/* A part's own arrays, or those of one of its morph targets. It points into itself. */
typedef struct part_plan {
    gltf_plan plan;
    attribute slices[MAX_ATTRIBUTES + 1]; /* by array, for those that take some words of a wide attribute */
    char semantics[MAX_ATTRIBUTES + 1][ATTRIBUTE_NAME_SIZE];
} part_plan;

/* Draco reorders the vertices, so a part with morph targets goes without it. */
whittle_compression compression_of_part(const output *output, const kept_part *part);

/* `group` is 0 for the part's own arrays, and else one more than the number of the target. */
void plan_part(part_plan *planned, const output *output, const kept_scene *scene, const layout *layout,
               const kept_part *part, uint32_t group);
