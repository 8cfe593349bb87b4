#include "bake/sites.h"
#include "bake/vectors.h"
#include "io/srgb.h"
#include <string.h>

static uint32_t add_words(site_layout *layout, bool is_wanted, uint32_t count)
{
    layout->width += is_wanted ? count : 0;
    return is_wanted ? layout->width - count : 0;
}

site_layout site_layout_of(const bake_plan *plan)
{
    const layout *input = &plan->source->clusters.layout;
    site_layout layout = {plan,
                          layout_find(input, ATTRIBUTE_MATERIAL, NULL),
                          plan->baked_colors,
                          layout_find(input, ATTRIBUTE_NORMAL, NULL),
                          layout_find(input, ATTRIBUTE_TEXCOORD, NULL),
                          .width = 1};
    layout.tint = add_words(&layout, layout.color, 4);
    layout.unit_normal = add_words(&layout, plan->has_normal_maps, 3);
    for (uint32_t map = 0; map < plan->map_count; map++) {
        layout.places[map] = add_words(&layout, plan->maps[map].has_images, 3);
        layout.frames[map] =
            add_words(&layout, plan->maps[map].has_images && plan->maps[map].kind == MAP_NORMALS, 6);
    }
    return layout;
}

/* What all sites on one face of the input have in common. */
typedef struct source_face {
    local_index face;
    uint32_t material;
    float4 tints[3];
    const map_source *sources; /* NULL if its material is not baked */
    struct face_texture {
        triangle2 at; /* from the image's top left */
        float footprint, least_footprint;
        float heights[3],
            clearances[3]; /* of its corners: above their opposite sides, and within their island */
        double right[3], down[3];
    } textures[MOST_MAPS];
} source_face;

void read_tints(const mesh *surface, size_t face, const attribute *colors, float4 tints[3])
{
    float linear[3][4], alphas[3];
    for (size_t corner = 0; corner < 3; corner++) {
        const attribute_word *color = mesh_row(surface, surface->corners[3 * face + corner]) + colors->offset;
        for (int channel = 0; channel < 4; channel++)
            linear[corner][channel] = channel < 3 ? color[channel].real : 0;
        alphas[corner] = colors->width > 3 ? fminf(fmaxf(color[3].real, 0), 1) : 1;
    }
    SIMD_PICK(srgb_to_linear)((float *)linear, 12);
    for (size_t corner = 0; corner < 3; corner++)
        tints[corner] = (float4){linear[corner][0], linear[corner][1], linear[corner][2], alphas[corner]};
}

static void read_texture(const mesh *surface, local_index face, const texture_mapping *mapping,
                         double spacing, struct face_texture *texture)
{
    const double area = face_area(surface, face);
    const point2 *at = texture->at.at;
    texture->at = mapped_texcoords(surface, face, mapping->set, mapping->map);
    texture->footprint =
        area > 0 ? (float)fmin(spacing * sqrt(fabsf(turn2(at[0], at[1], at[2])) / 2 / area), 1) : 0;
}

/* A wide filter would take in the gaps and the other islands of an atlas, so it narrows near its island's
 * edge: to two texels, which any gutter allows, but by no more than would have a whole image decoded in full
 * for its edges' sake. */
static void read_clearances(const site_layout *layout, const mesh *surface, local_index face,
                            const map_source *source, struct face_texture *texture)
{
    enum { LEAST_TEXELS = 2, MOST_NARROWING = 8 };
    const bake_source *input = layout->plan->source;
    const image_info *image = &input->catalog.images[layout->plan->samplers[source->sampler].image];
    const attribute *clearance = source_clearance(input);
    const float least = LEAST_TEXELS / sqrtf((float)image->width * (float)image->height),
                narrowed = texture->footprint / MOST_NARROWING;
    texture->least_footprint = !clearance || source->mapping.set != layout->texcoord ? 1
                               : least > narrowed                                    ? least
                                                                                     : narrowed;
    if (texture->footprint <= texture->least_footprint)
        return;
    const point2 *at = texture->at.at;
    const double *map = source->mapping.map;
    const float scale = (float)sqrt(fabs(map[0] * map[4] - map[1] * map[3]));
    for (size_t corner = 0; corner < 3; corner++) {
        texture->heights[corner] =
            fabsf(turn2(at[0], at[1], at[2])) / distance2(at[(corner + 1) % 3], at[(corner + 2) % 3]);
        texture->clearances[corner] =
            scale * mesh_row(surface, surface->corners[3 * (size_t)face + corner])[clearance->offset].real;
    }
}

static float footprint_at(const struct face_texture *texture, const float weights[3])
{
    static const float SIDE_PER_RADIUS = 1.2f; /* of a square, with what a mipmap adds to its reach */
    if (texture->footprint <= texture->least_footprint)
        return texture->footprint;
    float within_face = INFINITY, within_island = 0;
    for (int corner = 0; corner < 3; corner++) {
        within_face = fminf(within_face, weights[corner] * texture->heights[corner]);
        within_island += weights[corner] * texture->clearances[corner];
    }
    return fminf(texture->footprint,
                 fmaxf(texture->least_footprint, SIDE_PER_RADIUS * fmaxf(within_face, within_island)));
}

static void read_face(const site_layout *layout, const mesh *surface, local_index number, double spacing,
                      source_face *face)
{
    const bake_plan *plan = layout->plan;
    face->face = number;
    face->material = source_material_of(plan->source, layout->material,
                                        mesh_row(surface, surface->corners[3 * (size_t)number]));
    face->sources = plan->materials[face->material].sources;
    if (layout->color)
        read_tints(surface, number, layout->color, face->tints);
    for (uint32_t map = 0; face->sources && map < plan->map_count; map++) {
        struct face_texture *texture = &face->textures[map];
        if (!face->sources[map].mapping.set)
            continue;
        read_texture(surface, number, &face->sources[map].mapping, spacing, texture);
        read_clearances(layout, surface, number, &face->sources[map], texture);
        if (layout->frames[map])
            texture_axes(surface, number, texture->at.at, texture->right, texture->down);
    }
}

static void put_vector(attribute_word *words, const double vector[3])
{
    for (int axis = 0; axis < 3; axis++)
        words[axis].real = (float)vector[axis];
}

static void put_frame(attribute_word *words, const struct face_texture *texture, const double normal[3])
{
    double tangent[3], bitangent[3];
    tangent_frame(texture->right, texture->down, normal, tangent, bitangent);
    put_vector(words, tangent);
    put_vector(words + 3, bitangent);
}

static void describe(const site_layout *layout, const mesh *surface, const source_face *face,
                     const float weights[3], attribute_word *site)
{
    double normal[3] = {0};
    site[0].label = face->material;
    if (layout->tint) {
        const float4 tint =
            weights[0] * face->tints[0] + weights[1] * face->tints[1] + weights[2] * face->tints[2];
        memcpy(site + layout->tint, &tint, sizeof tint);
    }
    if (layout->unit_normal) {
        blend_direction(surface, face->face, weights, layout->normal, normal);
        put_vector(site + layout->unit_normal, normal);
    }
    for (uint32_t map = 0; face->sources && map < layout->plan->map_count; map++) {
        if (!face->sources[map].mapping.set)
            continue;
        const point2 *at = face->textures[map].at.at;
        attribute_word *place = site + layout->places[map];
        place[0].real = at[0].x + weights[1] * (at[1].x - at[0].x) + weights[2] * (at[2].x - at[0].x);
        place[1].real = at[0].y + weights[1] * (at[1].y - at[0].y) + weights[2] * (at[2].y - at[0].y);
        place[2].real = footprint_at(&face->textures[map], weights);
        if (layout->frames[map])
            put_frame(site + layout->frames[map], &face->textures[map], normal);
    }
}

void sites_describe(const site_layout *layout, const mesh *surface, const nearest_hit *hits, size_t count,
                    double spacing, attribute_word *sites)
{
    source_face face = {.face = NO_INDEX};
    memset(sites, 0, count * layout->width * sizeof *sites);
    for (size_t i = 0; i < count; i++) {
        if (hits[i].face != face.face)
            read_face(layout, surface, hits[i].face, spacing, &face);
        describe(layout, surface, &face, hits[i].weights, sites + i * layout->width);
    }
}

/* NULL if the site's material has no texture for the map. */
static const map_source *source_at(const site_layout *layout, const attribute_word *site, uint32_t map)
{
    const map_source *sources = layout->plan->materials[site[0].label].sources;
    return sources && sources[map].mapping.set ? &sources[map] : NULL;
}

void sites_ask(const site_layout *layout, const attribute_word *sites, size_t count, uint32_t bin,
               lookup *lookup)
{
    for (uint32_t map = 0; map < layout->plan->map_count; map++) {
        for (uint32_t i = 0; layout->places[map] && i < count; i++) {
            const attribute_word *site = sites + (size_t)i * layout->width,
                                 *place = site + layout->places[map];
            const map_source *source = source_at(layout, site, map);
            if (source)
                lookup_ask(lookup,
                           &(lookup_request){source->sampler, place[0].real, place[1].real, place[2].real,
                                             bin, i * MOST_MAPS + map},
                           1);
        }
    }
}

/* What each sample's image shows. Where there is none, that is what leaves a material as its factors have it.
 */
static float4 *read_answers(const site_layout *layout, const sampled_window *sampled, uint32_t map,
                            arena *scratch)
{
    const texture_map *about = &layout->plan->maps[map];
    const float plain = strcmp(about->property, "emissiveTexture") ? 1 : 0;
    float4 *values = ARENA_NEW(scratch, float4, sampled->count);
    for (size_t i = 0; values && i < sampled->count; i++)
        values[i] = (float4){plain, plain, plain, 1};
    for (const lookup_answer *at = sampled->answers; values && at < sampled->answers + sampled->answer_count;
         at++)
        if (at->tag % MOST_MAPS == map)
            values[at->tag / MOST_MAPS] =
                (float4){at->value[0], at->value[1], at->value[2], at->value[3]} * (1.0f / UINT16_MAX);
    return values;
}

static bool tint_base(const site_layout *layout, const sampled_window *sampled, float4 *values)
{
    bool is_shown = false;
    for (size_t i = 0; i < sampled->count; i++) {
        const attribute_word *site = sampled->sites + i * layout->width;
        const material_plan *material = &layout->plan->materials[site[0].label];
        float4 factor = {1, 1, 1, 1}, tint = factor;
        if (material->is_baked)
            memcpy(&factor, material->base_factor, sizeof factor);
        if (layout->tint)
            memcpy(&tint, site + layout->tint, sizeof tint);
        values[i] *= factor * tint;
        is_shown |= !material->is_opaque && values[i][3] < 254.5f / 255;
    }
    return is_shown;
}

/* The normal that the input shows, in model space. */
static void shown_normal(const site_layout *layout, const attribute_word *site, uint32_t map, float4 value,
                         double normal[3])
{
    const map_source *source = source_at(layout, site, map);
    const attribute_word *given = site + layout->unit_normal, *frame = site + layout->frames[map];
    const float4 slope = 2 * value - 1;
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = !source
                           ? given[axis].real
                           : source->scale * (slope[0] * frame[axis].real + slope[1] * frame[3 + axis].real) +
                                 slope[2] * given[axis].real;
}

/* Renderers blend the normal and the tangent and leave them askew, so the frame is inverted, not transposed.
 */
static void express_normals(const site_layout *layout, const sampled_window *sampled, uint32_t map,
                            float4 *values)
{
    const mesh *faces = sampled->faces;
    const attribute *normals = layout_find(faces->layout, ATTRIBUTE_NORMAL, NULL),
                    *tangents = layout_find(faces->layout, ATTRIBUTE_TANGENT, NULL);
    for (size_t i = 0; i < sampled->count; i++) {
        const texel_sample *sample = &sampled->samples[i];
        double wanted[3], normal[3], tangent[3], bitangent[3];
        shown_normal(layout, sampled->sites + i * layout->width, map, values[i], wanted);
        blend_direction(faces, sample->face, sample->weights, normals, normal);
        blend_direction(faces, sample->face, sample->weights, tangents, tangent);
        cross3(normal, tangent, bitangent);
        const double skew = dot3(normal, tangent), along = dot3(wanted, tangent), out = dot3(wanted, normal);
        double local[3] = {along - skew * out,
                           dot3(wanted, bitangent) *
                               normalize3((double[]){bitangent[0], bitangent[1], bitangent[2]}),
                           out - skew * along};
        /* A sheet that has become one layer may find only the back of the input. */
        local[2] = normalize3(local) > 0 ? fabs(local[2]) : 1;
        values[i] = (float4){(float)local[0], (float)local[1], (float)local[2], 1};
    }
}

/* Averages the samples of each texel, colours by their alpha. A texel without any stays all 0. */
static void average_samples(const sampled_window *sampled, const float4 *values, bool is_blended,
                            float4 *means, uint8_t *counts)
{
    const uint32_t samples = sampled->window.samples, side = sampled->window.side;
    for (size_t i = 0; i < sampled->count; i++) {
        const uint32_t place = sampled->samples[i].place;
        const uint32_t at =
            samples == 1 ? place
                         : place / (side * samples) / samples * side + place % (side * samples) / samples;
        means[at] += is_blended ? texel_weighted(values[i]) : values[i];
        counts[at]++;
    }
    for (uint32_t at = 0; at < side * side; at++) {
        if (counts[at] > 1)
            means[at] /= (float)counts[at];
        if (counts[at] && is_blended)
            means[at] = texel_unweighted(means[at]);
    }
}

static uint8_t byte_of(float value)
{
    return value > 0 ? value < 1 ? (uint8_t)(((unsigned)(value * 510) + 1) / 2) : 255 : 0;
}

static void encode(map_kind kind, float4 *means, size_t count, texel *texels)
{
    for (size_t i = 0; i < count; i++)
        texels[i].channels[3] = byte_of(means[i][3]);
    if (kind == MAP_BASE || kind == MAP_COLOR)
        SIMD_PICK(srgb_from_linear)((float *)means, 4 * count);
    for (size_t i = 0; i < count; i++) {
        float4 mean = means[i];
        if (kind == MAP_NORMALS)
            mean =
                mean / (2 * sqrtf(mean[0] * mean[0] + mean[1] * mean[1] + mean[2] * mean[2]) + 1e-20f) + 0.5f;
        for (int channel = 0; channel < 3; channel++)
            texels[i].channels[channel] = byte_of(mean[channel]);
    }
}

transparency sites_compose(const site_layout *layout, const sampled_window *sampled, uint32_t map,
                           texel *texels, uint8_t *is_gap, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    const map_kind kind = layout->plan->maps[map].kind;
    const size_t count = (size_t)sampled->window.side * sampled->window.side;
    float4 *values = read_answers(layout, sampled, map, scratch),
           *means = ARENA_ZEROED(scratch, float4, count);
    transparency found = {0};
    if (arena_failed(scratch))
        return found;
    if (kind == MAP_BASE)
        found.is_shown = tint_base(layout, sampled, values);
    if (kind == MAP_NORMALS)
        express_normals(layout, sampled, map, values);
    uint8_t *counts = memset(is_gap, 0, count);
    average_samples(sampled, values, found.is_shown && sampled->window.samples > 1, means, counts);
    encode(kind, means, count, texels);
    for (size_t i = 0; i < count; i++) {
        found.texels += counts[i] != 0;
        found.lacking += counts[i] ? 255u - texels[i].channels[3] : 0;
        is_gap[i] = !counts[i];
    }
    arena_restore(scratch, mark);
    return found;
}
