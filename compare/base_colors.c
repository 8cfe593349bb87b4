#include "compare/base_colors.h"
#include "io/json.h"
#include "io/srgb.h"
#include "io/texture_mapping.h"

static const char CONSEQUENCE[] = "colours are not compared";

typedef struct base_material {
    double factor[3];
    texture_mapping mapping; /* its set is NULL without a texture */
    uint32_t sampler;
} base_material;

static void read_material(base_material *base, const json_t *material, const layout *layout)
{
    const json_t *reference = extras_base_texture(material);
    double factor[4] = {1, 1, 1, 1};
    json_reals(
        json_object_get(json_object_get(material, "extensions"), "KHR_materials_pbrSpecularGlossiness"),
        "diffuseFactor", factor, 4);
    json_reals(json_object_get(material, "pbrMetallicRoughness"), "baseColorFactor", factor, 4);
    *base = (base_material){.mapping = texture_mapping_in_full(reference, layout)};
    for (int channel = 0; channel < 3; channel++)
        base->factor[channel] = fmin(fmax(factor[channel], 0), 1);
}

/* Collective. */
static void open_images(base_colors *colors, const extras *extras)
{
    task *task = colors->task;
    const size_t count = json_array_size(json_object_get(extras->materials, "images"));
    bool *chosen = ARENA_ZEROED(&task->scratch, bool, count);
    for (uint32_t label = 0; label < colors->material_count && chosen; label++) {
        const uint64_t image = extras_image_of(extras, extras_base_texture(extras_material(extras, label)));
        if (colors->materials[label].mapping.set && image < count)
            chosen[image] = true;
    }
    catalog_open_some(&colors->catalog, task, extras, chosen, CONSEQUENCE);
    catalog_tolerate_damage(&colors->catalog, task);
}

/* Materials that read one image in the same way as the last one that did share its sampler. */
static void list_samplers(base_colors *colors, const extras *extras)
{
    uint32_t *last =
        ARENA_ZEROED(&colors->task->scratch, uint32_t, colors->catalog.count); /* counted from 1 */
    for (uint32_t label = 0; label < colors->material_count && !task_failed(colors->task); label++) {
        base_material *base = &colors->materials[label];
        const json_t *material = extras_material(extras, label);
        sampler use = sampler_of(extras, material, "baseColorTexture", extras_base_texture(material));
        use.kind = TEXELS_COLOR;
        if (base->mapping.set && !catalog_can_decode(&colors->catalog, use.image)) {
            colors->lacks_image = true;
            base->mapping.set = NULL;
        }
        if (!base->mapping.set)
            continue;
        if (!last[use.image] || memcmp(&colors->samplers[last[use.image] - 1], &use, sizeof use) != 0) {
            colors->samplers[colors->sampler_count++] = use;
            last[use.image] = colors->sampler_count;
        }
        base->sampler = last[use.image] - 1;
    }
}

whittle_status base_colors_open(base_colors *colors, task *task, const layout *layout, const extras *extras)
{
    const attribute *label = layout_find(layout, ATTRIBUTE_MATERIAL, NULL);
    const uint32_t count = label ? extras_material_count(extras) : 0;
    *colors = (base_colors){task,
                            .color = layout_find(layout, ATTRIBUTE_COLOR, NULL),
                            .label = label,
                            .materials = ARENA_NEW(&task->scratch, base_material, (size_t)count + 1),
                            .material_count = count,
                            .samplers = ARENA_NEW(&task->scratch, sampler, count),
                            .to_linear = SIMD_PICK(srgb_to_linear),
                            .to_srgb = SIMD_PICK(srgb_from_linear)};
    if (task_failed(task))
        return task->error.status;
    for (uint32_t i = 0; i <= count; i++) {
        read_material(&colors->materials[i], i < count ? extras_material(extras, i) : NULL, layout);
        for (int channel = 0; channel < 3 && i < count; channel++)
            colors->has_color |= colors->materials[i].factor[channel] != colors->materials[0].factor[channel];
    }
    open_images(colors, extras);
    list_samplers(colors, extras);
    colors->has_color |= colors->color || colors->sampler_count;
    return task->error.status;
}

static float blend(const mesh *mesh, size_t face, const float weights[3], uint32_t word)
{
    float sum = 0;
    for (size_t corner = 0; corner < 3; corner++)
        sum += weights[corner] * mesh_row(mesh, mesh->corners[3 * face + corner])[word].real;
    return sum;
}

surface_color base_color_at(const base_colors *colors, const mesh *mesh, size_t face, const float weights[3])
{
    const uint32_t label =
        colors->label ? mesh_row(mesh, mesh->corners[3 * face])[colors->label->offset].label : 0;
    const base_material *material =
        &colors->materials[label < colors->material_count ? label : colors->material_count];
    surface_color color = {.has_texture = material->mapping.set != NULL, .sampler = material->sampler};
    float tint[3] = {1, 1, 1};
    if (colors->color) {
        for (uint32_t channel = 0; channel < 3; channel++)
            tint[channel] = blend(mesh, face, weights, colors->color->offset + channel);
        colors->to_linear(tint, 3);
    }
    for (int channel = 0; channel < 3; channel++)
        color.tint.channels[channel] =
            (uint16_t)(tint[channel] * material->factor[channel] * UINT16_MAX + 0.5);
    if (color.has_texture) {
        const double *map = material->mapping.map,
                     u = blend(mesh, face, weights, material->mapping.set->offset),
                     v = 1 - (double)blend(mesh, face, weights, material->mapping.set->offset + 1);
        color.texcoord[0] = (float)(map[0] * u + map[1] * v + map[2]);
        color.texcoord[1] = (float)(map[3] * u + map[4] * v + map[5]);
    }
    return color;
}

void color_lookup_open(color_lookup *lookup, base_colors *colors)
{
    lookup->colors = colors;
    if (colors->sampler_count)
        lookup_open(&lookup->lookup, colors->task, &colors->catalog, colors->samplers, colors->sampler_count);
}

linear_color color_lookup_ask(color_lookup *lookup, const surface_color *color, float footprint,
                              uint32_t slot)
{
    if (color->has_texture)
        lookup_ask(&lookup->lookup,
                   &(lookup_request){color->sampler, color->texcoord[0], color->texcoord[1], footprint,
                                     (uint32_t)lookup->colors->task->comm.rank, slot},
                   1);
    return color->tint;
}

static void multiply_slots(record found, char *slots, size_t stride)
{
    const lookup_answer *answers = found.bytes;
    for (const lookup_answer *answer = answers; answer < answers + found.size / sizeof *answers; answer++) {
        linear_color *color = (linear_color *)(slots + answer->tag * stride);
        for (int i = 0; i < 3; i++)
            color->channels[i] =
                (uint16_t)(((uint32_t)color->channels[i] * answer->value[i] + UINT16_MAX / 2) / UINT16_MAX);
    }
}

whittle_status color_lookup_finish(color_lookup *lookup, void *slots, size_t stride)
{
    base_colors *colors = lookup->colors;
    task *task = colors->task;
    if (!colors->sampler_count)
        return task->error.status;
    store *answers = store_create(task);
    lookup_answer_all(&lookup->lookup, answers);
    const arena_mark mark = arena_save(&task->scratch);
    for (record_list some = {.count = 1}; some.count; arena_restore(&task->scratch, mark)) {
        some = store_take_some(answers, (uint64_t)task->comm.rank, &task->scratch);
        for (size_t i = 0; i < some.count; i++)
            multiply_slots(some.items[i], slots, stride);
    }
    store_destroy(answers);
    colors->lacks_image |= catalog_report_damage(&colors->catalog, task, CONSEQUENCE);
    return task->error.status;
}
