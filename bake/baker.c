#include "bake/baker.h"
#include "bake/atlas.h"
#include "bake/bake.h"
#include "bake/image_blocks.h"
#include "bake/sizes.h"
#include "load/load.h"
#include "store/budget.h"
#include <whittle/cut.h>

bool baker_may_bake(whittle_textures textures, const distributed_mesh *input, const extras *extras)
{
    return input->triangles &&
           may_bake(&(whittle_simplify_options){.textures = textures}, ROOT_TRIANGLES, input, extras);
}

whittle_status baker_open(baker *baker, const distributed_mesh *input, const extras *extras,
                          const whittle_files *files)
{
    task *task = input->task;
    *baker = (struct baker){
        task,
        {extras, .clusters = {task, input->layout, .triangles = input->triangles}, .has_own_normals = true},
        .format = files->image_format,
        .most_side = WHITTLE_CUT_ATLAS_LIMIT};
    if (catalog_open(&baker->source.catalog, task, extras, KEEPS_COORDINATES) != WHITTLE_OK)
        return task->error.status;
    const levels_work work = levels_work_of(&baker->source, baker->format);
    return budget_admit_baking(task, files->input_count ? io_name(files).text : "the mesh", work.held_bytes);
}

void baker_close(baker *baker)
{
    store_destroy(baker->requests);
    store_destroy(baker->blocks);
    baker->requests = baker->blocks = NULL;
    bake_plan_close(&baker->plan);
}

double baker_texels_per_face(const baker *baker)
{
    return finest_texels_per_face(&baker->source);
}

static void choose_layouts(baker *baker)
{
    baker->stripper = stripper_make(&baker->plan, &baker->source.clusters.layout, &baker->task->scratch);
    if (!baker->stripper)
        return;
    baker->shape = stripped_layout(baker->stripper);
    baker->layout = *baker->shape;
    add_atlas_attribute(baker->task, &baker->layout, ATTRIBUTE_TEXCOORD, "texcoord", 2);
    add_atlas_attribute(baker->task, &baker->layout, ATTRIBUTE_MATERIAL, "material", 1);
}

/* Collective. */
static whittle_status make_plan(baker *baker)
{
    task *task = baker->task;
    bake_plan *plan = &baker->plan;
    bake_plan_close(plan);
    if (baker->has_damage)
        catalog_verify(&baker->source.catalog, task, KEEPS_COORDINATES);
    if (bake_plan_for_levels(plan, &baker->source, baker->textures, baker->is_eager) != WHITTLE_OK ||
        !plan->baked_count)
        return task->error.status;
    baker->is_blended = false;
    for (uint32_t label = 0; label < baker->source.material_count; label++)
        baker->is_blended |= plan->materials[label].is_baked && !plan->materials[label].is_opaque;
    choose_layouts(baker);
    return task->error.status;
}

whittle_status baker_plan(baker *baker, distributed_mesh *clusters, whittle_textures textures,
                          bool has_damage)
{
    baker->textures = textures;
    baker->has_damage = has_damage;
    if (source_count_uses(&baker->source, clusters) == WHITTLE_OK && make_plan(baker) == WHITTLE_OK)
        warn_of_plan(baker->task, &baker->plan, &(whittle_simplify_options){.textures = textures});
    return baker->task->error.status;
}

double baker_ask(baker *baker, distributed_mesh *clusters)
{
    double most_texels = 0;
    baker->requests = image_blocks_ask(&baker->plan, clusters, &most_texels);
    baker->has_asked = true;
    return most_texels;
}

/* Collective. */
static void send_blocks(baker *baker, distributed_mesh *clusters)
{
    if (!baker->has_asked)
        baker_ask(baker, clusters);
    baker->blocks = image_blocks_send(&baker->plan, baker->requests, baker->task);
    baker->requests = NULL;
    baker->has_asked = false;
}

/* Verifying first would decode every image twice, so only a job that meets damage starts again. */
whittle_status baker_fetch(baker *baker, distributed_mesh *clusters)
{
    task *task = baker->task;
    image_catalog *catalog = &baker->source.catalog;
    if (task_failed(task))
        return task->error.status;
    catalog_tolerate_damage(catalog, task);
    send_blocks(baker, clusters);
    const bool has_damage = catalog_report_damage(catalog, task, KEEPS_COORDINATES);
    catalog->problems = NULL;
    if (!has_damage)
        return task->error.status;
    store_destroy(baker->blocks);
    baker->has_damage = true;
    baker->blocks = NULL;
    if (make_plan(baker) == WHITTLE_OK)
        send_blocks(baker, clusters);
    return task->error.status;
}
