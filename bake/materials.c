#include "bake/materials.h"
#include "io/json.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Seams cost more than baking does where the result has fewer triangles than this for each island. An atlas
 * of few islands was laid out by hand or with care, and is kept until they can hardly have a triangle each.
 */
enum { TRIANGLES_PER_ISLAND = 40, FEW_ISLANDS = 128, TRIANGLES_PER_ISLAND_OF_FEW = 3 };
/* Above this share of the input, baking blurs more than seams cost: at a half, two scans were 3 and 7 dB
 * better kept, and at a quarter one was 2 dB better baked. */
static const double MOST_SHARE = 0.34;
/* Faces that cover an image more than this many times use it over and over, as an atlas never does. */
static const double REPEATING_AREA = 1.25;
/* The share of the triangles that an error limit is taken to leave. */
static const double SHARE_UNDER_ERROR = 0.1;

static const char BASE_MAP[] = "baseColorTexture", NORMAL_MAP[] = "normalTexture";

/* What a material's textures allow. */
typedef struct appraisal {
    const bake_source *source;
    const json_t *material;
    const material_use *use;
    uint32_t textures;
    bool repeats, lacks_image;
    const char *obstacle; /* the property of a texture that cannot be baked */
} appraisal;

static void appraise_texture(const char *property, const json_t *reference, void *context)
{
    appraisal *appraisal = context;
    const bake_source *source = appraisal->source;
    const texture_mapping mapping = texture_mapping_in_full(reference, &source->clusters.layout);
    const double *map = mapping.map, area = (double)appraisal->use->texture_area / TEXTURE_AREA_UNIT;
    appraisal->textures++;
    appraisal->repeats |= area * fabs(map[0] * map[4] - map[1] * map[3]) > REPEATING_AREA;
    appraisal->lacks_image |=
        !catalog_can_decode(&source->catalog, extras_image_of(source->extras, reference));
    /* Anisotropy is a direction in the old tangent frame, and a reflection is not on the surface at all. */
    if (!mapping.set || strstr(property, "anisotropy") || strstr(property, "eflection") ||
        strlen(property) >= sizeof((texture_map){0}).property)
        appraisal->obstacle = property;
}

static appraisal appraise(const bake_source *source, uint32_t label)
{
    appraisal appraisal = {source, extras_material(source->extras, label), &source->uses[label],
                           .textures = 0};
    material_list_textures(appraisal.material, appraise_texture, &appraisal);
    return appraisal;
}

static bool can_bake(const appraisal *appraisal)
{
    return appraisal->use->faces && !appraisal->lacks_image && !appraisal->obstacle;
}

static bool is_atlas(const appraisal *appraisal)
{
    return can_bake(appraisal) && appraisal->textures && !appraisal->repeats;
}

static double share_left(uint64_t triangles, uint64_t input_triangles)
{
    return triangles ? (double)triangles / (double)input_triangles : SHARE_UNDER_ERROR;
}

bool is_far_reduced(uint64_t triangles, uint64_t input_triangles)
{
    return share_left(triangles, input_triangles) <= MOST_SHARE;
}

uint64_t triangles_left(uint64_t triangles, uint64_t input_triangles)
{
    return triangles ? triangles : (uint64_t)ceil(SHARE_UNDER_ERROR * (double)input_triangles);
}

/* A palette, or a texture that is coarser than the result, would only be blurred. */
static bool has_texels_to_bake(const bake_source *source, uint64_t triangles)
{
    return (double)catalog_texels(&source->catalog) >=
           least_texels((double)triangles_left(triangles, source->clusters.triangles));
}

static bool seams_cost_too_much(const bake_source *source, uint64_t triangles)
{
    double faces = 0, islands = 0;
    for (uint32_t label = 0; label < source->material_count; label++) {
        const appraisal appraisal = appraise(source, label);
        faces += is_atlas(&appraisal) ? (double)appraisal.use->faces : 0;
        islands += is_atlas(&appraisal) ? (double)appraisal.use->half_islands / 2 : 0;
    }
    return faces * share_left(triangles, source->clusters.triangles) <
           islands * (islands < FEW_ISLANDS ? TRIANGLES_PER_ISLAND_OF_FEW : TRIANGLES_PER_ISLAND);
}

static bool is_photographed(const bake_source *source)
{
    enum { LEAST_SCAN_TRIANGLES = 100000 };
    for (uint32_t label = 0; label < source->material_count; label++) {
        const appraisal appraisal = appraise(source, label);
        if (appraisal.textures && (appraisal.textures > 1 || !is_atlas(&appraisal)))
            return false;
    }
    return source->clusters.triangles >= LEAST_SCAN_TRIANGLES;
}

/* Beside the seams, the images' size counts: kept ones arrive whole before any colour shows. Faces of
 * thousands of texels each would not fit small atlases, though an eager caller has larger ones. The numbers
 * are chosen. */
static bool levels_need_baking(const bake_source *source, bool is_eager)
{
    enum { MOST_UNSTREAMED_TEXELS = 1 << 22, MOST_TEXELS_PER_FACE = 4096, FACES_PER_RESULT = 100 };
    const uint64_t texels = catalog_texels(&source->catalog), faces = source->clusters.triangles;
    return has_texels_to_bake(source, ROOT_TRIANGLES + faces / FACES_PER_RESULT) &&
           texels / MOST_TEXELS_PER_FACE <= faces * (is_eager ? 16 : 1) &&
           (is_eager || seams_cost_too_much(source, ROOT_TRIANGLES) ||
            (is_photographed(source) && texels > MOST_UNSTREAMED_TEXELS));
}

static uint32_t add_map(bake_plan *plan, const char *property, map_kind kind)
{
    for (uint32_t map = 0; map < plan->map_count; map++)
        if (!strcmp(plan->maps[map].property, property))
            return map;
    if (plan->map_count == MOST_MAPS) {
        fail(&plan->source->clusters.task->error, WHITTLE_BAD_INPUT,
             "the materials have more than %d kinds of texture, which is too many to bake; use --textures "
             "keep",
             MOST_MAPS);
        return 0;
    }
    plan->maps[plan->map_count].kind = kind;
    snprintf(plan->maps[plan->map_count].property, sizeof plan->maps->property, "%s", property);
    plan->has_normal_maps |= kind == MAP_NORMALS;
    return plan->map_count++;
}

/* What is needed only while the plan is made. */
typedef struct planner {
    bake_plan *plan;
    json_t *numbers;  /* of samplers and of groups, by their text */
    bool *is_counted; /* by image */
    material_plan *material;
    const json_t *original, *base; /* the material in hand, and its copy's base colour texture */
} planner;

/* The number that `key` has; `next` if it is new. */
static uint32_t number_once(json_t *numbers, const char *key, uint32_t next)
{
    const uint32_t number = key ? (uint32_t)json_whole(numbers, key, next) : next;
    json_object_set_new(numbers, key, json_integer(number));
    return number;
}

static uint32_t add_sampler(planner *planner, sampler sampler)
{
    bake_plan *plan = planner->plan;
    char key[64];
    snprintf(key, sizeof key, "%u %d %d %d", sampler.image, sampler.kind, sampler.wraps[0], sampler.wraps[1]);
    const uint32_t number = number_once(planner->numbers, key, plan->sampler_count);
    if (number == plan->sampler_count)
        plan->samplers[plan->sampler_count++] = sampler;
    if (!planner->is_counted[sampler.image])
        plan->input_texels += image_texels(&plan->source->catalog.images[sampler.image]);
    planner->is_counted[sampler.image] = true;
    return number;
}

/* Notes where the texture is, and makes the reference name its map. */
static void plan_texture(const char *property, const json_t *listed, void *context)
{
    json_t *reference = (json_t *)listed; /* of the plan's own copy */
    planner *planner = context;
    bake_plan *plan = planner->plan;
    const sampler sampler = sampler_of(plan->source->extras, planner->original, property, reference);
    const bool is_normal = strcasestr(property, NORMAL_MAP) != NULL;
    const uint32_t map = reference == planner->base ? add_map(plan, BASE_MAP, MAP_BASE)
                                                    : add_map(plan, property,
                                                              is_normal                     ? MAP_NORMALS
                                                              : sampler.kind == TEXELS_DATA ? MAP_DATA
                                                                                            : MAP_COLOR);
    const json_t *scale = json_object_get(reference, "scale");
    planner->material->sources[map] =
        (map_source){texture_mapping_in_full(reference, &plan->source->clusters.layout),
                     add_sampler(planner, sampler), scale ? (float)json_number_value(scale) : 1};
    plan->maps[map].has_images = true;
    json_object_set_new(reference, "index", json_integer(map));
    json_object_del(reference, "texCoord");
    json_object_del(reference, "extensions");
    if (is_normal)
        json_object_del(reference, "scale");
}

static void name_map(json_t *holder, const char *property, uint32_t map)
{
    if (!json_object_get(holder, property))
        json_object_set_new(holder, property, json_pack("{sI}", "index", (json_int_t)map));
}

/* Moves the base colour's factor, and the vertex colours, into the base map if the material needs one. */
static void plan_base_color(planner *planner, json_t *material)
{
    bake_plan *plan = planner->plan;
    json_t *older =
        json_object_get(json_object_get(material, "extensions"), "KHR_materials_pbrSpecularGlossiness");
    if (!json_is_object(json_object_get(material, "pbrMetallicRoughness")) && !older)
        json_object_set_new(material, "pbrMetallicRoughness", json_object());
    json_t *usual = json_object_get(material, "pbrMetallicRoughness");
    const bool is_older = older && !json_object_get(usual, BASE_MAP);
    json_t *holder = is_older ? older : usual;
    const char *factor_name = is_older ? "diffuseFactor" : "baseColorFactor";
    double factor[4] = {1, 1, 1, 1};
    json_reals(holder, factor_name, factor, 4);
    for (int channel = 0; channel < 4; channel++)
        planner->material->base_factor[channel] = (float)fmin(fmax(factor[channel], 0), 1);
    if (planner->base || plan->baked_colors) {
        name_map(holder, is_older ? "diffuseTexture" : BASE_MAP, add_map(plan, BASE_MAP, MAP_BASE));
        json_object_del(holder, factor_name);
    }
}

/* Takes over `material`. A name, and extras other than MTL's statements, do not part groups; a group keeps
 * those that all its materials share. */
static uint32_t add_group(planner *planner, json_t *material)
{
    json_t *groups = planner->plan->groups, *looks = json_copy(material);
    json_object_del(looks, "name");
    json_object_del(looks, "extras");
    json_object_set(looks, "mtl", json_object_get(json_object_get(material, "extras"), "mtl"));
    char *key = json_dumps(looks, JSON_COMPACT | JSON_SORT_KEYS);
    const uint32_t group = number_once(planner->numbers, key, (uint32_t)json_array_size(groups));
    if (group == json_array_size(groups))
        json_array_append(groups, material);
    json_t *first = json_array_get(groups, group);
    if (!json_equal(json_object_get(first, "name"), json_object_get(material, "name")))
        json_object_del(first, "name");
    if (!json_equal(json_object_get(first, "extras"), json_object_get(material, "extras")) &&
        !json_object_get(looks, "mtl"))
        json_object_del(first, "extras");
    free(key);
    json_decref(looks);
    json_decref(material);
    return group;
}

static void plan_baked(planner *planner, uint32_t label)
{
    bake_plan *plan = planner->plan;
    planner->material = &plan->materials[label];
    planner->material->sources = ARENA_ZEROED(&plan->source->clusters.task->scratch, map_source, MOST_MAPS);
    if (!planner->material->sources)
        return;
    planner->original = extras_material(plan->source->extras, label);
    json_t *material = planner->original
                           ? json_deep_copy(planner->original)
                           : json_pack("{s{sf}}", "pbrMetallicRoughness", "metallicFactor", 0.0);
    const char *mode = json_text(material, "alphaMode");
    planner->material->is_opaque = strcmp(mode, "BLEND") != 0 && strcmp(mode, "MASK") != 0;
    planner->base = extras_base_texture(material);
    material_list_textures(material, plan_texture, planner);
    plan_base_color(planner, material);
    if (plan->bakes_shape)
        name_map(material, NORMAL_MAP, add_map(plan, NORMAL_MAP, MAP_NORMALS));
    planner->material->group = add_group(planner, material);
}

/* Gives how many textures the baked materials have. */
static size_t choose_materials(bake_plan *plan, const whittle_simplify_options *options, bool is_due)
{
    const bake_source *source = plan->source;
    const bool is_forced = bake_is_forced(options);
    const bool fills_any = options->normal_map || plan->baked_colors;
    size_t textures = 0;
    for (uint32_t label = 0; label < source->material_count; label++) {
        const appraisal appraisal = appraise(source, label);
        const bool is_baked = is_forced ? can_bake(&appraisal) && (appraisal.textures || fills_any)
                                        : is_due && is_atlas(&appraisal);
        const bool is_kept = !is_baked && appraisal.use->faces;
        plan->materials[label].is_baked = is_baked;
        plan->baked_count += is_baked;
        plan->kept_count += is_kept;
        plan->kept_with_textures += is_kept && appraisal.textures;
        plan->obstacle = is_forced && is_kept && appraisal.obstacle ? appraisal.obstacle : plan->obstacle;
        textures += is_baked ? appraisal.textures : 0;
    }
    return textures;
}

static whittle_status make_plan(bake_plan *plan, const bake_source *source,
                                const whittle_simplify_options *options, bool is_due)
{
    task *task = source->clusters.task;
    *plan = (bake_plan){source, ARENA_ZEROED(&task->scratch, material_plan, source->material_count),
                        .bakes_shape = options->normal_map, .groups = json_array()};
    if (task_failed(task))
        return task->error.status;
    if (bake_is_forced(options))
        plan->baked_colors = layout_find(&source->clusters.layout, ATTRIBUTE_COLOR, NULL);
    plan->is_photographed = is_photographed(source);
    plan->samplers = ARENA_NEW(&task->scratch, sampler, choose_materials(plan, options, is_due));
    planner planner = {plan, json_object(),
                       .is_counted = ARENA_ZEROED(&task->scratch, bool, source->catalog.count)};
    for (uint32_t label = 0; label < source->material_count && !task_failed(task); label++)
        if (plan->materials[label].is_baked)
            plan_baked(&planner, label);
    json_decref(planner.numbers);
    plan->baked_groups = (uint32_t)json_array_size(plan->groups);
    for (uint32_t label = 0; label < source->material_count; label++) {
        if (plan->materials[label].is_baked || !source->uses[label].faces)
            continue;
        const json_t *material = extras_material(source->extras, label);
        plan->materials[label].group = (uint32_t)json_array_size(plan->groups);
        json_array_append_new(plan->groups, material ? json_deep_copy(material) : json_null());
    }
    return task->error.status;
}

whittle_status bake_plan_make(bake_plan *plan, const bake_source *source,
                              const whittle_simplify_options *options, uint64_t triangles)
{
    return make_plan(plan, source, options,
                     !task_failed(source->clusters.task) && has_texels_to_bake(source, triangles) &&
                         seams_cost_too_much(source, triangles));
}

whittle_status bake_plan_for_levels(bake_plan *plan, const bake_source *source, whittle_textures textures,
                                    bool is_eager)
{
    make_plan(plan, source, &(whittle_simplify_options){.textures = textures},
              !task_failed(source->clusters.task) && levels_need_baking(source, is_eager));
    plan->is_for_levels = true;
    return source->clusters.task->error.status;
}

void bake_plan_close(bake_plan *plan)
{
    json_decref(plan->groups);
    *plan = (bake_plan){0};
}

bool bake_plans_agree(const bake_plan *a, const bake_plan *b)
{
    if (!a->baked_count || !b->baked_count)
        return a->baked_count == b->baked_count;
    for (uint32_t label = 0; label < a->source->material_count; label++)
        if (a->materials[label].is_baked != b->materials[label].is_baked ||
            a->materials[label].group != b->materials[label].group)
            return false;
    return a->has_normal_maps == b->has_normal_maps && a->baked_colors == b->baked_colors;
}
