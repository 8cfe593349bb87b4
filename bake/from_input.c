/* The finest atlases. Their faces are the input's own, so a sample needs no search. */
#include "bake/block_reader.h"
#include "bake/filter.h"
#include "bake/samples.h"
#include "bake/sites.h"
#include "bake/sizes.h"
#include "bake/transfer.h"

struct input_source {
    const baker *baker;
    mesh mesh;
    const attribute *material;
    block_reader blocks;
};

input_source *input_source_open(const baker *baker, const work_unit *unit)
{
    input_source *source = ARENA_NEW(unit->scratch, input_source, 1);
    if (!source)
        return NULL;
    *source = (input_source){baker, unit->mesh, layout_find(unit->mesh.layout, ATTRIBUTE_MATERIAL, NULL),
                             block_reader_open(baker->blocks, &baker->plan, unit)};
    return task_failed(unit->task) ? NULL : source;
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
        const float area = triangle_area(&triangle);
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
    const sample_list *samples;
    sample_taps taps;
    texel copies[SAMPLE_BATCH][4]; /* of the taps, where blocks come from a cache */
} input_shader;

/* The samples of one face. */
typedef struct sample_run {
    local_index original;
    const material_plan *material;
    size_t first, end;
} sample_run;

/* The one that starts at `first`; it is empty at the end. */
static sample_run run_at(const input_shader *shader, size_t first)
{
    const sample_list *samples = shader->samples;
    const input_source *source = shader->source;
    const local_index face = samples->faces[first], original = shader->originals[face];
    size_t end = first;
    while (end < samples->count && samples->faces[end] == face)
        end++;
    return (sample_run){original, face_plan(&source->baker->plan, &source->mesh, source->material, original),
                        first, end};
}

/* NULL where the face's material has no such texture. */
static const map_source *source_of(sample_run run, uint32_t map)
{
    const map_source *sources = run.material->sources;
    return sources && sources[map].mapping.set ? &sources[map] : NULL;
}

/* Two of the texel that leaves a material as its factors have it. */
static const texel *plain_pair(const texture_map *map)
{
    static const texel white[2] = {{{255, 255, 255, 255}}, {{255, 255, 255, 255}}},
                       black[2] = {{{0, 0, 0, 255}}, {{0, 0, 0, 255}}},
                       flat[2] = {{{128, 128, 255, 255}}, {{128, 128, 255, 255}}};
    return map->kind == MAP_NORMALS ? flat : strcmp(map->property, "emissiveTexture") ? white : black;
}

static void find_input_taps(input_shader *shader, sample_run run, const map_source *source,
                            const texel *plain)
{
    const bake_plan *plan = &shader->source->baker->plan;
    sample_taps *taps = &shader->taps;
    const block_reader blocks = shader->source->blocks;
    if (!source || !blocks.images[source->sampler]) {
        for (size_t i = run.first; i < run.end; i++) {
            taps->uppers[i] = taps->lowers[i] = plain;
            taps->across[i] = taps->down[i] = 0;
        }
        return;
    }
    const sampler sampler = plan->samplers[source->sampler];
    const image_info image = plan->source->catalog.images[sampler.image];
    const triangle2 triangle = face_in_image(plan, &shader->source->mesh, run.original, source);
    const point2 corner = triangle.at[0],
                 to_second = {triangle.at[1].x - corner.x, triangle.at[1].y - corner.y},
                 to_third = {triangle.at[2].x - corner.x, triangle.at[2].y - corner.y};
    for (size_t i = run.first; i < run.end; i++) {
        const float second = shader->samples->seconds[i], third = shader->samples->thirds[i];
        const tap x = tap_at(corner.x + second * to_second.x + third * to_third.x, image.width,
                             sampler.wraps[0]),
                  y = tap_at(corner.y + second * to_second.y + third * to_third.y, image.height,
                             sampler.wraps[1]);
        const texel *found = block_texel(&blocks, source->sampler, x.index, y.index);
        /* Only where a texel spans hundreds of the image's can rounding lead past the blocks that were sent.
         */
        taps->uppers[i] = found ? found : i ? taps->uppers[i - 1] : plain;
        taps->lowers[i] = found ? found + BLOCK_STRIDE : taps->uppers[i];
        if (blocks.cache && found) {
            taps->uppers[i] = memcpy(shader->copies[i], found, 2 * sizeof *found);
            taps->lowers[i] = memcpy(shader->copies[i] + 2, found + BLOCK_STRIDE, 2 * sizeof *found);
        }
        __builtin_prefetch(taps->uppers[i]);
        __builtin_prefetch(taps->lowers[i]);
        taps->across[i] = x.share;
        taps->down[i] = y.share;
    }
}

static bool is_tinted(const bake_plan *plan, const material_plan *material)
{
    const float *factor = material->base_factor;
    return plan->baked_colors || factor[0] * factor[1] * factor[2] * factor[3] != 1;
}

static void tint(const input_shader *shader, sample_run run, texel *colors)
{
    const attribute *vertex_colors = shader->source->baker->plan.baked_colors;
    float4 factor, tints[3] = {{1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}}, linear[SAMPLE_BATCH];
    memcpy(&factor, run.material->base_factor, sizeof factor);
    if (vertex_colors)
        read_tints(&shader->source->mesh, run.original, vertex_colors, tints);
    texels_to_linear(&shader->table, colors[run.first].channels, run.end - run.first, linear);
    for (size_t i = run.first; i < run.end; i++)
        linear[i - run.first] *= factor * (tints[0] + shader->samples->seconds[i] * (tints[1] - tints[0]) +
                                           shader->samples->thirds[i] * (tints[2] - tints[0]));
    texels_from_linear(TEXELS_COLOR, linear, run.end - run.first, colors[run.first].channels);
}

static void turn_normals(const input_shader *shader, sample_run run, const map_source *source, texel *colors)
{
    const mesh *input = &shader->source->mesh, *own = &shader->textured->mesh;
    mapped_point from = {input, .in_image =
                                    face_in_image(&shader->source->baker->plan, input, run.original, source)};
    mapped_point to = {own, .in_image = face_in_atlas(shader->textured,
                                                      layout_find(own->layout, ATTRIBUTE_TEXCOORD, NULL),
                                                      shader->samples->faces[run.first])};
    for (size_t i = run.first; i < run.end; i++) {
        to.point = from.point = sample_at(shader->samples, i);
        from.point.face = run.original;
        colors[i] = carry_normal(colors[i], source->scale, &from, &to);
    }
}

static void shade_map(input_shader *shader, uint32_t map, texel *colors)
{
    const baker *baker = shader->source->baker;
    const map_kind kind = baker->plan.maps[map].kind;
    const texel *plain = plain_pair(&baker->plan.maps[map]);
    bool needs_more = kind == MAP_NORMALS;
    for (sample_run run = run_at(shader, 0); run.first < run.end; run = run_at(shader, run.end)) {
        find_input_taps(shader, run, source_of(run, map), plain);
        needs_more |= kind == MAP_BASE && is_tinted(&baker->plan, run.material);
    }
    SIMD_PICK(filter_bilinear)(&shader->taps, shader->samples->count, kind_of_map(baker, map), colors);
    for (sample_run run = run_at(shader, 0); needs_more && run.first < run.end;
         run = run_at(shader, run.end)) {
        if (kind == MAP_BASE)
            tint(shader, run, colors);
        else if (source_of(run, map))
            turn_normals(shader, run, source_of(run, map), colors);
    }
}

static void shade_from_input(void *context, const sample_list *samples, texel (*colors)[SAMPLE_ROOM])
{
    input_shader *shader = context;
    shader->samples = samples;
    for (uint32_t map = 0; map < shader->source->baker->plan.map_count; map++)
        shade_map(shader, map, colors[map]);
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
