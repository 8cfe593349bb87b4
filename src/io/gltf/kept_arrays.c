#include "io/gltf/kept_arrays.h"
#include "mesh/influences.h"
#include <stdio.h>
#include <string.h>

whittle_compression compression_of_part(const output *output, const kept_part *part)
{
    const whittle_compression asked = output->options->compression;
    return asked == WHITTLE_COMPRESSION_DRACO && part->targets ? WHITTLE_COMPRESSION_NONE : asked;
}

static bool has_semantic(const part_plan *planned, const char *semantic)
{
    for (uint32_t i = 0; i < planned->plan.array_count; i++)
        if (!strcmp(planned->semantics[i], semantic))
            return true;
    return false;
}

static void add_array(part_plan *planned, const char *semantic, vertex_array array)
{
    if (planned->plan.array_count > MAX_ATTRIBUTES || has_semantic(planned, semantic))
        return;
    memcpy(planned->semantics[planned->plan.array_count], semantic, strlen(semantic) + 1);
    planned->plan.arrays[planned->plan.array_count++] = array;
}

/* The array takes its components from word `first` of its attribute on. */
static void add_slice(part_plan *planned, const char *semantic, vertex_array array, uint32_t first)
{
    if (planned->plan.array_count > MAX_ATTRIBUTES)
        return;
    attribute *slice = &planned->slices[planned->plan.array_count];
    *slice = *array.attribute;
    slice->offset += first;
    array.attribute = slice;
    add_array(planned, semantic, array);
}

static void add_influences(part_plan *planned, const attribute *influences, uint32_t sets)
{
    for (uint32_t i = 0; i < 2 * sets; i++) {
        char semantic[ATTRIBUTE_NAME_SIZE];
        snprintf(semantic, sizeof semantic, "%s_%u", i % 2 ? "WEIGHTS" : "JOINTS", i / 2);
        add_slice(planned, semantic,
                  (vertex_array){influences, INFLUENCES_PER_SET, ARRAY_INTEGER, .stored = SCALAR_UINT16,
                                 .normalized = i % 2},
                  i / 2 * INFLUENCES_PER_SET);
    }
}

/* The application's own attributes keep their types, which its shaders and metadata may depend on. */
static vertex_array array_of_format(const kept_format *format, const attribute *attribute,
                                    whittle_compression compression)
{
    if (attribute->kind < ATTRIBUTE_FIELD || attribute->kind == ATTRIBUTE_TANGENT)
        return gltf_array_for(attribute, compression);
    return (vertex_array){attribute, format->components,
                          format->type < SCALAR_INT32 ? ARRAY_INTEGER : ARRAY_FLOAT, .stored = format->type,
                          .normalized = format->normalized};
}

static void add_made(part_plan *planned, const layout *layout, attribute_kind kind, const char *semantic)
{
    const attribute *made = layout_find(layout, kind, NULL);
    if (made)
        add_array(planned, semantic, gltf_array_for(made, planned->plan.compression));
}

static void plan_own_arrays(part_plan *planned, const output *output, const kept_scene *scene,
                            const layout *layout, const kept_part *part)
{
    const double step = output->mesh_steps ? output->mesh_steps[part->mesh] : 0;
    add_array(planned, "POSITION",
              (vertex_array){.components = 3, .step = planned->plan.compression ? step : 0});
    for (uint32_t i = 0; i < scene->format_count; i++) {
        const kept_format *format = &scene->formats[i];
        const attribute *found = part->formats >> i & 1 && !format->is_morph
                                     ? layout_find(layout, format->attribute.kind, format->attribute.name)
                                     : NULL;
        if (found)
            add_array(planned, format->semantic, array_of_format(format, found, planned->plan.compression));
    }
    add_influences(planned, layout_find(layout, ATTRIBUTE_INFLUENCES, NULL), part->influence_sets);
    if (scene->is_baked) {
        add_made(planned, layout, ATTRIBUTE_TEXCOORD, "TEXCOORD_0");
        add_made(planned, layout, ATTRIBUTE_TANGENT, "TANGENT");
    }
    if (output->options->normals == WHITTLE_NORMALS_SMOOTH || has_semantic(planned, "TANGENT"))
        add_made(planned, layout, ATTRIBUTE_NORMAL, "NORMAL");
}

static void begin_plan(part_plan *planned, const output *output, const kept_part *part, bool is_target)
{
    gltf_plan *plan = &planned->plan;
    plan->array_count = 0;
    plan->compression = compression_of_part(output, part);
    plan->keeps_order = output->keeps_order;
    plan->is_target = is_target;
    memset(plan->origin, 0, sizeof plan->origin);
}

void plan_part(part_plan *planned, const output *output, const kept_scene *scene, const layout *layout,
               const kept_part *part, uint32_t group)
{
    begin_plan(planned, output, part, false);
    plan_own_arrays(planned, output, scene, layout, part);
    if (!group)
        return;
    uint64_t morphs = 0; /* of attributes that are still there */
    for (uint32_t i = 0; i < scene->format_count; i++)
        if (scene->formats[i].is_morph && part->formats >> i & 1 &&
            has_semantic(planned, scene->formats[i].semantic))
            morphs |= (uint64_t)1 << i;
    begin_plan(planned, output, part, true);
    for (; morphs; morphs &= morphs - 1) { /* the positions' are first */
        const kept_format *format = &scene->formats[__builtin_ctzll(morphs)];
        add_slice(planned, format->semantic,
                  (vertex_array){layout_find(layout, format->attribute.kind, format->attribute.name),
                                 .components = format->components},
                  (group - 1) * format->components);
    }
}
