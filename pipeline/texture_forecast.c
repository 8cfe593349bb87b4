#include "pipeline/texture_forecast.h"
#include "bake/bake.h"
#include "bake/baker.h"
#include "hierarchy/hierarchy.h"
#include "io/formats.h"
#include "io/image/encode.h"
#include "io/images.h"
#include "io/json.h"
#include "simplify/goal.h"

typedef struct forecaster {
    texture_forecast *forecast;
    const whittle_files *files;
    const input_size *input;
    bake_source source;
    bool has_kept; /* an earlier level has, and this one shares its images */
    double kept_bytes;
} forecaster;

/* Collective. Stands in for the survey, with an island for each face. */
static void assume_scan(bake_source *source, task *task)
{
    source->material_count = extras_material_count(source->extras) + 1;
    source->uses = ARENA_ZEROED(&task->scratch, material_use, source->material_count);
    const uint32_t used = source->material_count > 1 ? source->material_count - 1 : 1;
    const uint64_t faces = source->clusters.triangles / used + 1;
    for (uint32_t label = 0; source->uses && label < used; label++)
        source->uses[label] = (material_use){faces, .half_islands = 2 * faces};
    catalog_open(&source->catalog, task, source->extras, "it is kept as it is");
}

/* Of the input's images, once they have the output's format and at most `limit` texels; 0 for no limit. */
static double kept_bytes(const forecaster *forecaster, uint64_t limit)
{
    const image_catalog *catalog = &forecaster->source.catalog;
    const whittle_image_format format = forecaster->files->image_format;
    const double all = (double)catalog_texels(catalog),
                 share = limit && all > 0 ? fmin(1, (double)limit / all) : 1;
    double bytes = forecaster->input->image_bytes;
    for (uint32_t i = 0; i < catalog->count; i++) {
        const json_t *record = json_item(catalog->extras->materials, "images", i);
        const bool converts = format && format != image_format_named(json_text(record, "mimeType"));
        const double texels = (double)image_texels(&catalog->images[i]);
        char path[PATH_MAX];
        span held;
        if (texels == 0 || !(converts || share < 1) || !image_span(record, path, &held))
            continue;
        bytes += share * (converts ? encoded_bytes(texels, format) : (double)held.size) - (double)held.size;
        forecaster->forecast->decoded_texels += texels;
        forecaster->forecast->encoded_texels += share * texels;
    }
    return bytes;
}

static output_forecast forecast_kept(forecaster *forecaster, uint64_t limit)
{
    const bool is_first = !forecaster->has_kept;
    if (is_first)
        forecaster->kept_bytes = kept_bytes(forecaster, limit);
    forecaster->has_kept = true;
    return (output_forecast){
        .image_bytes = is_first || !names_its_images(forecaster->files->output) ? forecaster->kept_bytes : 0};
}

static output_forecast forecast_baked(const forecaster *forecaster, const bake_plan *plan, uint64_t asked,
                                      uint64_t triangles)
{
    texture_forecast *forecast = forecaster->forecast;
    const whittle_image_format format = forecaster->files->image_format;
    const bake_work work = bake_work_of(plan, asked, triangles, format);
    forecast->held_bytes = fmax(forecast->held_bytes, work.held_bytes);
    forecast->decoded_texels += (double)plan->input_texels;
    forecast->samples += work.samples;
    forecast->encoded_texels += work.texels;
    return (output_forecast){true, plan->baked_colors != NULL, plan->has_normal_maps,
                             encoded_bytes(work.texels, format)};
}

static bool may_bake_level(const forecaster *forecaster, const whittle_simplify_options *level)
{
    const bake_source *source = &forecaster->source;
    return (bake_is_forced(level) || !forecaster->input->is_authored) &&
           may_bake(level, simplify_target_of(level, source->clusters.triangles), &source->clusters,
                    source->extras);
}

static output_forecast forecast_level(forecaster *forecaster, const whittle_simplify_options *level)
{
    const bake_source *source = &forecaster->source;
    const uint64_t triangles = simplify_target_of(level, source->clusters.triangles);
    bake_plan plan = {0};
    if (may_bake_level(forecaster, level))
        bake_plan_make(&plan, source, level, triangles);
    const output_forecast output =
        plan.baked_count && !task_failed(source->clusters.task)
            ? forecast_baked(forecaster, &plan, level->texels, triangles)
            : forecast_kept(forecaster, texels_to_keep(&plan, level->texels, triangles));
    bake_plan_close(&plan);
    return output;
}

/* The finest tiles cover as many texels as a scan's atlas, and each level above has a quarter of those. */
static void forecast_tiles(forecaster *forecaster, task *task, whittle_textures textures)
{
    texture_forecast *forecast = forecaster->forecast;
    bake_source *source = &forecaster->source;
    assume_scan(source, task);
    if (task_failed(task) || !baker_may_bake(textures, &source->clusters, source->extras)) {
        forecast->outputs[0] = forecast_kept(forecaster, 0);
        return;
    }
    forecast->decoded_texels = (double)catalog_texels(&source->catalog);
    const double finest = finest_texels_per_face(source) * (double)source->clusters.triangles;
    forecast->samples = finest / 3;
    forecast->encoded_texels = finest * 4 / 3;
    forecast->copies_input = true;
    forecast->held_bytes = levels_work_of(source, forecaster->files->image_format).held_bytes;
    forecast->outputs[0] = (output_forecast){
        true, .image_bytes = encoded_bytes(forecast->encoded_texels, forecaster->files->image_format)};
}

static output_forecast forecast_hierarchy(forecaster *forecaster, whittle_textures textures)
{
    texture_forecast *forecast = forecaster->forecast;
    const bake_source *source = &forecaster->source;
    const whittle_image_format format = forecaster->files->image_format;
    bake_plan plan;
    output_forecast output = {
        .is_baked = bake_plan_for_levels(&plan, source, textures, false) == WHITTLE_OK && plan.baked_count};
    if (output.is_baked) {
        const levels_work work = levels_work_of(source, format);
        forecast->held_bytes = work.held_bytes;
        forecast->decoded_texels = (double)plan.input_texels;
        forecast->paged_texels = work.texels;
        forecast->rank_bytes =
            hierarchy_baking_bytes(finest_texels_per_face(source), source->clusters.triangles, format);
        const bool is_finer = plan.input_texels <= FINELY_ENCODED_TEXELS && format != WHITTLE_IMAGE_PNG;
        output.image_bytes = (is_finer ? 1.5 : 1) * encoded_bytes(work.texels, format);
    }
    bake_plan_close(&plan);
    return output.is_baked ? output : forecast_kept(forecaster, 0);
}

whittle_status forecast_textures(texture_forecast *forecast, task *task, const whittle_files *files,
                                 const whittle_plan_options *options, const input_size *input,
                                 const extras *extras)
{
    const size_t levels = options->operation == WHITTLE_OPERATION_SIMPLIFY ? options->level_count : 0;
    *forecast = (texture_forecast){.outputs = ARENA_ZEROED(&task->scratch, output_forecast, levels + 1)};
    if (task_failed(task) || !files->output ||
        (options->operation != WHITTLE_OPERATION_TILES && !format_holds_textures(files->output)))
        return task->error.status;
    forecaster forecaster = {
        forecast, files, input,
        .source = {extras, .clusters = {task, input->layout, .triangles = (uint64_t)input->mesh.triangles}}};
    if (options->operation == WHITTLE_OPERATION_TILES) {
        forecast_tiles(&forecaster, task, options->tiles->textures);
        return task->error.status;
    }
    bool decodes = files->image_format != WHITTLE_IMAGE_AUTO;
    for (size_t i = 0; i < levels; i++) {
        forecast->copies_input |= may_bake_level(&forecaster, &options->levels[i]);
        decodes |= forecast->copies_input || options->levels[i].texels;
    }
    const whittle_textures textures = (whittle_textures)options->textures;
    const bool bakes_pages = options->operation == WHITTLE_OPERATION_HIERARCHY &&
                             baker_may_bake(textures, &forecaster.source.clusters, extras);
    forecast->copies_input |= bakes_pages;
    if (decodes || bakes_pages)
        assume_scan(&forecaster.source, task);
    for (size_t i = 0; i < levels && !task_failed(task); i++)
        forecast->outputs[i] = forecast_level(&forecaster, &options->levels[i]);
    if (!levels && !task_failed(task))
        forecast->outputs[0] =
            bakes_pages ? forecast_hierarchy(&forecaster, textures) : forecast_kept(&forecaster, 0);
    return task->error.status;
}
