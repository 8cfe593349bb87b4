#include "io/gltf/kept_plan.h"
#include "io/gltf/kept_rows.h"
#include "mesh/influences.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of a rank's memory, for each accessor, view, node and mesh of the JSON. Rounded up from measured runs. */
static const double BYTES_PER_ITEM = 1900;
enum { LEAST_SCAN_TRIANGLES = 4096 };

static kept_mesh *mesh_of_placement(const scene *scene, const placement *placed)
{
    return &scene->planner.gltf->kept->meshes[placed->mesh - scene->meshes];
}

static bool allocate_tables(const scene *scene, kept_scene *kept)
{
    const gltf *gltf = scene->planner.gltf;
    kept->mesh_count = (uint32_t)json_array_size(json_object_get(gltf->root, "meshes"));
    size_t parts = 0;
    for (uint32_t i = 0; i < kept->mesh_count; i++)
        parts += scene->meshes[i].primitive_count;
    kept->placement_count = (uint32_t)scene->placement_count;
    kept->meshes = calloc(kept->mesh_count + 1, sizeof *kept->meshes);
    kept->parts = calloc(parts + 1, sizeof *kept->parts);
    kept->placements = calloc(kept->placement_count + 1, sizeof *kept->placements);
    if (kept->meshes && kept->parts && kept->placements)
        return true;
    fail(gltf->input->error, WHITTLE_NO_MEMORY, "%s: out of memory for its scene", gltf->input->path);
    return false;
}

/* Lists each mesh's placements, with the largest in `largest`. */
static void sort_placements(const scene *scene, kept_scene *kept, placement *largest)
{
    const placement *end = scene->placements + scene->placement_count;
    for (const placement *at = scene->placements; at < end; at++)
        mesh_of_placement(scene, at)->placement_count++;
    for (uint32_t i = 0, sum = 0; i < kept->mesh_count; i++) {
        kept->meshes[i].first_placement = sum;
        sum += kept->meshes[i].placement_count;
        kept->meshes[i].placement_count = 0;
    }
    for (const placement *at = scene->placements; at < end; at++) {
        kept_mesh *mesh = mesh_of_placement(scene, at);
        placement *home = &largest[mesh - kept->meshes];
        if (!mesh->placement_count || affine_stretch(&at->world) > (1 + 1e-6) * affine_stretch(&home->world))
            *home = *at;
        kept->placements[mesh->first_placement + mesh->placement_count++] = at->world;
    }
}

/* The largest placement, if no other stretches the mesh further in any direction. Otherwise, or if it cannot
 * be undone, an even scale that is as large. */
static void choose_frame(kept_scene *kept, kept_mesh *mesh, const affine *largest)
{
    affine *placements = kept->placements + mesh->first_placement, inverse;
    mesh->frame = *largest;
    bool serves = affine_invert(largest, &inverse);
    for (uint32_t i = 0; serves && mesh->placement_count > 1 && i < mesh->placement_count; i++) {
        const affine relative = affine_multiply(&placements[i], &inverse);
        serves = affine_stretch(&relative) <= 1 + 1e-5;
    }
    if (!serves) {
        const double stretch = affine_stretch(largest), scale = stretch > 1e-30 ? stretch : 1;
        for (int i = 0; i < 9; i++)
            mesh->frame.rows[i / 3][i % 3] = i / 3 == i % 3 ? scale : 0;
        affine_invert(&mesh->frame, &inverse);
    }
    for (uint32_t i = 0; i < mesh->placement_count; i++)
        placements[i] = affine_multiply(&placements[i], &inverse);
}

static void place_each_once(scene *scene, kept_scene *kept, placement *largest)
{
    scene->placement_count = scene->vertex_count = scene->face_count = 0;
    scene->far_from_origin = false;
    for (uint32_t i = 0; i < kept->mesh_count; i++) {
        kept_mesh *mesh = &kept->meshes[i];
        mesh->body = i;
        if (!mesh->placement_count)
            continue;
        choose_frame(kept, mesh, &largest[i].world);
        mesh->copies = scene->meshes[i].copies;
        mesh->face_count = scene->meshes[i].face_count;
        mesh->skin = largest[i].bones ? (uint64_t)(largest[i].bones - scene->skins) : NOT_WHOLE;
        scene->placements[scene->placement_count++] =
            (placement){mesh->frame, &scene->meshes[i], .bones = largest[i].bones,
                        .first_vertex = scene->vertex_count, .first_face = scene->face_count};
        scene->vertex_count += scene->meshes[i].vertex_count;
        scene->face_count += scene->meshes[i].face_count;
        scene->far_from_origin |= !affine_is_identity(&mesh->frame); /* floats could not be placed back */
    }
}

/* Gives the attribute's bit, or 0 if another semantic has taken it. */
static uint64_t note_format(gltf *gltf, const attribute *attribute, const char *semantic,
                            const accessor *accessor, bool is_morph)
{
    const ptrdiff_t index = attribute - gltf->source->tables[0].layout.attributes;
    kept_format *format = &gltf->kept->formats[index];
    if (!format->semantic[0]) {
        *format = (kept_format){.components = accessor->width,
                                .type = accessor->type,
                                .normalized = accessor->normalized,
                                .is_morph = is_morph};
        snprintf(format->semantic, sizeof format->semantic, "%s", semantic);
    }
    if (strcmp(format->semantic, semantic) != 0) {
        omit(gltf->source->omissions, "the attribute %s", semantic);
        return 0;
    }
    if (format->type != accessor->type || format->normalized != accessor->normalized)
        format->type = SCALAR_FLOAT32;
    format->components = accessor->width > format->components ? accessor->width : format->components;
    return (uint64_t)1 << index;
}

/* Adds the attribute if need be, with room for at least `width` words. NULL on failure. */
static attribute *widened(gltf *gltf, attribute_kind kind, const char *name, uint32_t width)
{
    layout *layout = &gltf->source->tables[0].layout;
    const attribute *found = layout_find(layout, kind, name);
    found = found ? found : layout_add(layout, kind, name, SCALAR_FLOAT32, 0);
    if (!found || layout->width - found->width + width > MAX_ROW_WORDS - SPARE_WORDS) {
        input_fail(
            gltf->input,
            "its attributes and morph targets are past the limits of %d kinds and %d numbers a vertex; "
            "--flatten takes the rest pose",
            MAX_ATTRIBUTES, MAX_ROW_WORDS - SPARE_WORDS);
        return NULL;
    }
    attribute *own = &layout->attributes[found - layout->attributes];
    layout_widen(layout, own, width);
    return own;
}

static bool plan_morph(gltf *gltf, const char *semantic, const accessor *moves, kept_part *part)
{
    char name[ATTRIBUTE_NAME_SIZE];
    snprintf(name, sizeof name, "morphed %s", semantic);
    const attribute *morph = widened(gltf, strcmp(semantic, "POSITION") ? ATTRIBUTE_VECTOR : ATTRIBUTE_MOTION,
                                     name, part->targets * moves->width);
    if (morph)
        part->formats |= note_format(gltf, morph, semantic, moves, true);
    return morph != NULL;
}

/* A target that lacks one of the others' attributes gets zeroes for it. */
static bool plan_targets(gltf *gltf, const primitive *primitive, kept_part *part)
{
    part->targets = (uint32_t)json_array_size(primitive->morph_targets);
    bool planned = !part->targets || plan_morph(gltf, "POSITION", &primitive->streams->accessor, part);
    for (uint32_t i = 0; planned && i < part->targets; i++) {
        json_t *target = json_array_get(primitive->morph_targets, i), *index = NULL;
        const char *semantic = NULL;
        json_object_foreach (target, semantic, index) {
            accessor moves;
            planned = planned && accessor_open(gltf, target, semantic, &moves);
            if (planned && (moves.count != primitive->streams->accessor.count || moves.width > 4 ||
                            (!strcmp(semantic, "POSITION") && moves.width != 3)))
                return input_fail(gltf->input, "a morph target's %s has a bad type or count", semantic);
            planned = planned && plan_morph(gltf, semantic, &moves, part);
        }
    }
    return planned;
}

static bool plan_influences(gltf *gltf, const placement *placed, const primitive *primitive, kept_part *part)
{
    while (find_set(primitive, "JOINTS", part->influence_sets) &&
           find_set(primitive, "WEIGHTS", part->influence_sets))
        part->influence_sets++;
    const uint32_t width = INFLUENCES_PER_SET * part->influence_sets;
    if (width > MOST_INFLUENCES)
        return input_fail(gltf->input, "a vertex has more than the limit of %d joints", MOST_INFLUENCES);
    return !width || (widened(gltf, ATTRIBUTE_INFLUENCES, "influences", width) &&
                      (!placed->bones || widened(gltf, ATTRIBUTE_MOTION, BENDS_NAME, 3 * BENDS)));
}

static bool plan_parts(scene *scene, const placement *placed)
{
    gltf *gltf = scene->planner.gltf;
    kept_scene *kept = gltf->kept;
    kept_mesh *mesh = mesh_of_placement(scene, placed);
    for (size_t i = 0; i < placed->mesh->primitive_count; i++) {
        primitive *primitive = &placed->mesh->primitives[i];
        primitive->part = kept->part_count++;
        kept_part *part = &kept->parts[primitive->part];
        *part = (kept_part){(uint32_t)(mesh - kept->meshes), .primitive = primitive->number};
        for (vertex_stream *at = primitive->streams; at < primitive->streams + primitive->stream_count; at++)
            part->formats |=
                at->attribute ? note_format(gltf, at->attribute, at->semantic, &at->accessor, false) : 0;
        if (!plan_influences(gltf, placed, primitive, part) || !plan_targets(gltf, primitive, part))
            return false;
        mesh->targets = part->targets;
        scene->planner.mixes_materials |= !primitive->added_vertices;
        kept->is_authored |= part->targets || part->influence_sets;
    }
    kept->is_authored |= mesh->copies > 1;
    return (mesh->copies == 1 || widened(gltf, ATTRIBUTE_COPIES, "copies", 1)) &&
           (!placed->bones || plan_bends(scene, mesh->skin));
}

static void note_authored_map(const char *property, const json_t *reference, void *is_authored)
{
    *(bool *)is_authored |=
        texture_set(reference) > 0 || !(is_base_texture(property) || !strcmp(property, "normalTexture") ||
                                        !strcmp(property, "occlusionTexture"));
}

static bool has_copied_material(const scene *scene)
{
    const gltf *gltf = scene->planner.gltf;
    const kept_part *part = gltf->kept->parts, *end = part + gltf->kept->part_count;
    for (uint32_t i = 0; i < gltf->kept->mesh_count; i++) {
        const json_t *primitives = json_object_get(json_item(gltf->root, "meshes", i), "primitives");
        for (size_t k = 0; k < json_array_size(primitives); k++)
            if (part < end && part->mesh == i && part->primitive == k)
                part++;
            else if (json_object_get(json_array_get(primitives, k), "material"))
                return true;
    }
    return false;
}

static void judge_materials(const scene *scene, kept_scene *kept)
{
    const gltf *gltf = scene->planner.gltf;
    kept->material_users = gltf_uses(gltf, "KHR_materials_variants")  ? "material variants"
                           : gltf_uses(gltf, "KHR_animation_pointer") ? "animated properties"
                           : has_copied_material(scene) ? "points, lines or meshes that no node places"
                                                        : NULL;
    kept->is_authored |= kept->material_users || json_item(gltf->root, "animations", 0) ||
                         (kept->mesh_count > 1 && scene->face_count < LEAST_SCAN_TRIANGLES) ||
                         layout_find(&gltf->source->tables[0].layout, ATTRIBUTE_TANGENT, NULL);
    for (size_t i = 0; !kept->is_authored && json_item(gltf->root, "materials", i); i++)
        material_list_textures(json_item(gltf->root, "materials", i), note_authored_map, &kept->is_authored);
}

static double json_bytes(const json_t *root)
{
    static const char *const lists[] = {"accessors", "bufferViews", "nodes", "meshes", "materials"};
    size_t items = 0;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        items += json_array_size(json_object_get(root, lists[i]));
    return BYTES_PER_ITEM * (double)items;
}

bool kept_plan(scene *scene)
{
    gltf *gltf = scene->planner.gltf;
    kept_scene *kept = gltf->kept;
    source *source = gltf->source;
    const arena_mark mark = arena_save(gltf->arena);
    placement *largest =
        allocate_tables(scene, kept) ? ARENA_NEW(gltf->arena, placement, kept->mesh_count) : NULL;
    if (!largest)
        return false;
    sort_placements(scene, kept, largest);
    place_each_once(scene, kept, largest);
    arena_restore(gltf->arena, mark);
    for (size_t i = 0; i < scene->placement_count; i++)
        if (!plan_parts(scene, &scene->placements[i]))
            return false;
    const layout *layout = &source->tables[0].layout;
    kept->format_count = layout->count;
    for (uint32_t i = 0; i < layout->count; i++)
        kept->formats[i].attribute = layout->attributes[i];
    if (scene->planner.mixes_materials) /* parts share vertices, so their faces must tell them apart */
        add_part_label(&source->face_layout);
    for (int axis = 0; axis < 3; axis++)
        kept->origin[axis] = scene->origin.rows[axis][3];
    judge_materials(scene, kept);
    lone_pass *last = &source->task->budget.lone_pass;
    if (layout_find(layout, ATTRIBUTE_COPIES, NULL) && (last->target > 0 || last->ratio > 0)) {
        last->target = fmin(last->most_triangles, last->ratio > 0 ? INFINITY : last->target);
        last->ratio = 0;
    }
    source->held_bytes = json_bytes(gltf->root);
    source->extras->scene = kept;
    return true;
}
