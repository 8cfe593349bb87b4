#include "bake/bake.h"
#include "bake/fill.h"
#include "bake/page_images.h"
#include "io/json.h"
#include "io/paths.h"
#include "load/load.h"
#include "merge/normals.h"
#include "store/budget.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool may_bake(const whittle_simplify_options *level, uint64_t triangles, const distributed_mesh *input,
              const extras *extras)
{
    return bake_is_forced(level) ||
           (level->textures == WHITTLE_TEXTURES_AUTO &&
            layout_find(&input->layout, ATTRIBUTE_TEXCOORD, NULL) &&
            json_item(extras->materials, "images", 0) && is_far_reduced(triangles, input->triangles));
}

static bool reads_set(const bake_plan *plan, const attribute *set)
{
    for (const material_plan *material = plan->materials;
         material < plan->materials + plan->source->material_count; material++)
        for (uint32_t map = 0; material->is_baked && map < plan->map_count; map++)
            if (material->sources[map].mapping.set == set)
                return true;
    return false;
}

void warn_of_plan(task *task, const bake_plan *plan, const whittle_simplify_options *level)
{
    if (plan->obstacle)
        task_warn(task, "a material's %s cannot be baked, so %s", plan->obstacle, KEEPS_COORDINATES);
    else if (bake_is_forced(level) && !plan->baked_count && !plan->kept_with_textures)
        task_warn(task, "nothing is baked, since the input has neither textures nor vertex colours");
    const layout *layout = &plan->source->clusters.layout;
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++)
        if (plan->baked_count && at->kind == ATTRIBUTE_TEXCOORD && !reads_set(plan, at))
            task_warn(task, "left out of the baked faces: the attribute %s, which no texture uses", at->name);
}

whittle_status bake_prepare(bake_source *source, bake_plan *plans, distributed_mesh *input,
                            const extras *extras, const whittle_simplify_options *levels,
                            const uint64_t *triangles, size_t count, const whittle_files *files)
{
    task *task = input->task;
    double held_bytes = 0;
    bool is_verified = false, bakes_any = false, needs_normals = false;
    for (size_t i = 0; i < count && input->triangles && !task_failed(task); i++) {
        if (!may_bake(&levels[i], triangles[i], input, extras))
            continue;
        if (!source->extras &&
            (catalog_open(&source->catalog, task, extras, KEEPS_COORDINATES) != WHITTLE_OK ||
             budget_admit_baking(task, io_name(files).text, 0) != WHITTLE_OK ||
             source_survey(source, input, extras) != WHITTLE_OK))
            break;
        /* Damage must show now, while the seams of its material can still be kept. */
        if (bake_plan_make(&plans[i], source, &levels[i], triangles[i]) == WHITTLE_OK &&
            plans[i].sampler_count && !is_verified) {
            is_verified = true;
            bake_plan_close(&plans[i]);
            if (catalog_verify(&source->catalog, task, KEEPS_COORDINATES) == WHITTLE_OK)
                bake_plan_make(&plans[i], source, &levels[i], triangles[i]);
        }
        if (!task_failed(task) && (!i || !bake_plans_agree(&plans[i - 1], &plans[i])))
            warn_of_plan(task, &plans[i], &levels[i]);
        if (!task_failed(task) && plans[i].baked_count)
            held_bytes =
                fmax(held_bytes,
                     bake_work_of(&plans[i], levels[i].texels, triangles[i], files->image_format).held_bytes);
        bakes_any |= plans[i].baked_count > 0;
        needs_normals |= plans[i].has_normal_maps;
    }
    if (!task_failed(task) && levels->texels && !bake_is_forced(levels) &&
        !json_item(extras->materials, "images", 0))
        task_warn(task, "--texels has no effect, since the input has no images; --textures bake makes one of "
                        "vertex colours");
    if (bakes_any)
        budget_admit_baking(task, io_name(files).text, held_bytes);
    else
        distributed_close(&source->clusters);
    source->has_own_normals = layout_find(&input->layout, ATTRIBUTE_NORMAL, NULL) != NULL;
    if (needs_normals && !source->has_own_normals)
        smooth_normals(&source->clusters, CREASE_COSINE);
    return task->error.status;
}

typedef struct page_namer {
    const bake_plan *plan;
    const made_images *made;
    extras *extras;
    bool clamps;
    uint64_t page;
} page_namer;

static bool name_page(json_t *reference, void *context)
{
    const page_namer *namer = context;
    const uint32_t map = (uint32_t)json_whole(reference, "index", 0);
    const texture_map *about = &namer->plan->maps[map];
    const char *name = about->kind == MAP_BASE ? "colorTexture" : about->property;
    char label[sizeof about->property + 24];
    snprintf(label, sizeof label, "%.*s-%llu", (int)(strstr(name, "Texture") - name), name,
             (unsigned long long)namer->page);
    const uint32_t texture = extras_add_image(
        namer->extras, made_image_record(namer->made, page_image(namer->plan, namer->page, map), label),
        namer->clamps ? json_pack("{si si}", "wrapS", GL_CLAMP_TO_EDGE, "wrapT", GL_CLAMP_TO_EDGE) : NULL);
    json_object_set_new(reference, "index", json_integer(texture));
    return true;
}

static void relabel(work_unit *unit, void *labels)
{
    const uint32_t offset = layout_find(unit->mesh.layout, ATTRIBUTE_MATERIAL, NULL)->offset;
    for (local_index v = 0; v < unit->mesh.vertex_count; v++) {
        uint32_t *label = &mesh_row(&unit->mesh, v)[offset].label;
        *label = ((const uint32_t *)labels)[*label];
    }
}

/* Adds a material for each label of the mesh, and gives the mesh theirs. */
static void add_materials(distributed_mesh *baked, const page_table *table, page_namer namer)
{
    uint32_t *labels = ARENA_NEW(&baked->task->scratch, uint32_t, table->material_count);
    for (size_t i = 0; i < table->material_count && !task_failed(baked->task); i++) {
        const uint64_t group = table->materials[i].value;
        json_t *material = json_deep_copy(json_array_get(namer.plan->groups, group));
        namer.page = table->materials[i].key;
        if (group < namer.plan->baked_groups)
            material_visit_textures(material, name_page, &namer);
        else
            extras_copy_textures(namer.extras, namer.plan->source->extras, material);
        labels[i] = json_is_null(material) ? NO_MATERIAL : extras_add_material(namer.extras, material);
    }
    map_clusters(baked, &(cluster_map){relabel, labels, CHUNK_CONSUME, .result = baked});
}

whittle_status bake_mesh(distributed_mesh *baked, extras *baked_extras, distributed_mesh *shape,
                         const bake_plan *plan, const bake_goal *goal, whittle_simplify_report *report)
{
    task *task = shape->task;
    const arena_mark mark = arena_save(&task->scratch);
    extras_share(baked_extras, plan->source->extras);
    json_decref(baked_extras->materials);
    baked_extras->materials = NULL;
    const uint64_t texels = choose_texels(plan, goal->texels, shape->triangles);
    const double from = task->progress.to;
    page_table table;
    made_images made;
    progress_stage(task, "unwrap", from + 0.1 * (goal->until - from));
    unwrap_mesh(&table, baked, shape, plan, texels, samples_for(plan, texels));
    made_images_open(&made, task, goal->output, page_image(plan, table.count, 0));
    fill_pages(&table, plan, (fill_options){goal->mean_distance, goal->until, goal->format, goal->saved},
               &made);
    store_destroy(table.tiles);
    /* These formats have no wrap modes, and the gutters do without. */
    const bool clamps =
        !path_has_extension(goal->output, ".ply") && !path_has_extension(goal->output, ".obj");
    if (made_images_seal(&made, baked_extras) == WHITTLE_OK)
        add_materials(baked, &table, (page_namer){plan, &made, baked_extras, .clamps = clamps});
    report->baked_texels = table.texels * plan->map_count;
    report->baked_pages = table.count;
    report->baked_charts = table.charts;
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
