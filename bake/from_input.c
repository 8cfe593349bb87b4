/* The finest atlases. Their faces are the input's own, so a sample needs no search. */
#include "bake/filter.h"
#include "bake/image_blocks.h"
#include "bake/samples.h"
#include "bake/sites.h"
#include "bake/sizes.h"
#include "bake/transfer.h"

struct input_source {
    const baker *baker;
    mesh mesh;
    const attribute *material;
    block_table blocks;
};

input_source *input_source_open(const baker *baker, const work_unit *unit)
{
    input_source *source = ARENA_NEW(unit->scratch, input_source, 1);
    if (!source)
        return NULL;
    *source = (input_source){baker, unit->mesh,
                             .material = layout_find(unit->mesh.layout, ATTRIBUTE_MATERIAL, NULL)};
    return block_table_read(&source->blocks, baker->blocks, unit) ? source : NULL;
}

float input_texels(const input_source *source, size_t face)
{
    enum { LEAST_TEXELS = 2 }; /* chosen, so that the faces of a palette keep their own colours */
    const bake_plan *plan = &source->baker->plan;
    const map_source *sources = face_plan(plan, &source->mesh, source->material, face)->sources;
    float texels = plan->baked_colors ? TEXELS_PER_INPUT_FACE : LEAST_TEXELS;
    for (uint32_t map = 0; sources && map < plan->map_count; map++) {
        if (!sources[map].mapping.set)
            continue;
        const triangle2 triangle = face_in_image(plan, &source->mesh, face, &sources[map]);
        const float area = fabsf(turn2(triangle.at[0], triangle.at[1], triangle.at[2])) / 2;
        texels = area > texels ? area : texels;
    }
    return texels;
}

/* The first of the two texels that a coordinate lies between, and the share of the second. */
typedef struct tap {
    uint32_t index;
    float share;
} tap;

static tap wrapped_tap(float at, int32_t side, texture_wrap wrap)
{
    const float whole = floorf(at), share = at - whole;
    const int32_t first = wrap_index((int32_t)whole, side, wrap),
                  second = wrap_index((int32_t)whole + 1, side, wrap);
    if (wrap == WRAP_REPEAT || second > first)
        return (tap){(uint32_t)first, share};
    return (tap){(uint32_t)second, second < first ? 1 - share : 0};
}

static inline tap tap_at(float at, uint32_t side, texture_wrap wrap)
{
    return at >= 0 && at < (float)(side - 1) ? (tap){(uint32_t)(int32_t)at, at - (float)(int32_t)at}
                                             : wrapped_tap(at, (int32_t)side, wrap);
}

typedef struct input_shader {
    const input_source *source;
    const textured_mesh *textured;
    const local_index *originals;
    texel_table table;
} input_shader;

/* The samples of one face. */
typedef struct sample_run {
    local_index original;
    const material_plan *material;
    const face_point *points;
    size_t count;
} sample_run;

SIMD_INLINE void read_image(const input_source *input, sample_run run, const map_source *source,
                            texel_kind kind, texel *colors)
{
    const bake_plan *plan = &input->baker->plan;
    const sampler sampler = plan->samplers[source->sampler];
    const image_info image = plan->source->catalog.images[sampler.image];
    const triangle2 triangle = face_in_image(plan, &input->mesh, run.original, source);
    const block_table blocks = input->blocks;
    for (size_t i = 0; i < run.count; i++) {
        const point2 at = point_in(&triangle, run.points[i]);
        const tap x = tap_at(at.x, image.width, sampler.wraps[0]),
                  y = tap_at(at.y, image.height, sampler.wraps[1]);
        const image_block *block =
            *block_slot(&blocks, source->sampler, x.index / BLOCK_SIDE, y.index / BLOCK_SIDE);
        /* Only where a texel spans hundreds of the image's can rounding lead past the blocks that were sent.
         */
        colors[i] =
            block
                ? filter_bilinear(block->texels + y.index % BLOCK_SIDE * BLOCK_STRIDE + x.index % BLOCK_SIDE,
                                  BLOCK_STRIDE, x.share, y.share, kind)
            : i ? colors[i - 1]
                : (texel){{128, 128, 128, 255}};
    }
}

/* What leaves a material as its factors have it. */
static texel plain_texel(const texture_map *map)
{
    const uint8_t value = strcmp(map->property, "emissiveTexture") ? 255 : 0;
    return map->kind == MAP_NORMALS ? (texel){{128, 128, 255, 255}} : (texel){{value, value, value, 255}};
}

static void tint(const input_shader *shader, sample_run run, texel *colors)
{
    const attribute *vertex_colors = shader->source->baker->plan.baked_colors;
    const float *given = run.material->base_factor;
    if (!vertex_colors && given[0] * given[1] * given[2] * given[3] == 1)
        return;
    const float4 factor = {given[0], given[1], given[2], given[3]};
    float4 tints[3] = {{1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}}, linear[SAMPLE_BATCH];
    if (vertex_colors)
        read_tints(&shader->source->mesh, run.original, vertex_colors, tints);
    texels_to_linear(&shader->table, colors->channels, run.count, linear);
    for (size_t i = 0; i < run.count; i++)
        linear[i] *= factor * (tints[0] + run.points[i].second * (tints[1] - tints[0]) +
                               run.points[i].third * (tints[2] - tints[0]));
    texels_from_linear(TEXELS_COLOR, linear, run.count, colors->channels);
}

static void turn_normals(const input_shader *shader, sample_run run, const map_source *source, texel *colors)
{
    const mesh *input = &shader->source->mesh, *own = &shader->textured->mesh;
    mapped_point from = {input, .in_image =
                                    face_in_image(&shader->source->baker->plan, input, run.original, source)};
    mapped_point to = {own, .in_image = face_in_atlas(shader->textured,
                                                      layout_find(own->layout, ATTRIBUTE_TEXCOORD, NULL),
                                                      run.points->face)};
    for (size_t i = 0; i < run.count; i++) {
        to.point = from.point = run.points[i];
        from.point.face = run.original;
        colors[i] = carry_normal(colors[i], source->scale, &from, &to);
    }
}

static void shade_run(const input_shader *shader, sample_run run, uint32_t map, texel *colors)
{
    const bake_plan *plan = &shader->source->baker->plan;
    const map_source *source = run.material->sources ? &run.material->sources[map] : &(map_source){0};
    if (!source->mapping.set) {
        const texel plain = plain_texel(&plan->maps[map]);
        for (size_t i = 0; i < run.count; i++)
            colors[i] = plain;
    } else if (plan->samplers[source->sampler].kind ==
               TEXELS_COLOR) { /* nearly always, so it has its own loop */
        read_image(shader->source, run, source, TEXELS_COLOR, colors);
    } else {
        read_image(shader->source, run, source, plan->samplers[source->sampler].kind, colors);
    }
    if (plan->maps[map].kind == MAP_BASE)
        tint(shader, run, colors);
    if (plan->maps[map].kind == MAP_NORMALS && source->mapping.set)
        turn_normals(shader, run, source, colors);
}

static void shade_from_input(void *context, const face_point *points, size_t count,
                             texel (*colors)[SAMPLE_BATCH])
{
    const input_shader *shader = context;
    const input_source *source = shader->source;
    const bake_plan *plan = &source->baker->plan;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && points[end].face == points[first].face)
            end++;
        const local_index original = shader->originals[points[first].face];
        const sample_run run = {original, face_plan(plan, &source->mesh, source->material, original),
                                points + first, end - first};
        for (uint32_t map = 0; map < plan->map_count; map++)
            shade_run(shader, run, map, colors[map] + first);
    }
}

bool fill_from_input(textured_mesh *textured, const input_source *source, const local_index *originals)
{
    arena *scratch = &source->baker->task->scratch;
    const arena_mark mark = arena_save(scratch);
    input_shader shader = {source, textured, .originals = originals};
    texel_table_fill(&shader.table, TEXELS_COLOR);
    double texels = 0;
    for (size_t face = 0; textured->is_capped && face < textured->mesh.face_count; face++)
        texels += input_texels(source, originals[face]);
    fill_faces(textured, source->baker, all_faces(&textured->mesh, scratch), textured->mesh.face_count,
               textured->is_capped ? texels / textured->used_texels : 1, shade_from_input, &shader);
    arena_restore(scratch, mark);
    return !arena_failed(scratch);
}

bool bake_cluster(const baker *baker, const work_unit *unit, mesh *shape, textured_mesh *textured)
{
    arena *scratch = unit->scratch;
    const input_source *source = input_source_open(baker, unit);
    const local_index *faces = all_faces(&unit->mesh, scratch);
    float *texels = ARENA_NEW(scratch, float, unit->mesh.face_count);
    if (arena_failed(scratch) || !strip_and_weld(baker->stripper, &unit->mesh, shape, scratch))
        return false;
    for (size_t face = 0; face < shape->face_count; face++)
        texels[face] = input_texels(source, face);
    return textured_open(textured, baker, shape, texels, scratch) &&
           fill_from_input(textured, source, faces) && textured_finish(textured, baker, scratch);
}
