#include "bake/shape.h"
#include "merge/attributes.h"
#include "mesh/join.h"
#include "mesh/packed.h"
#include "store/driver.h"

struct stripper {
    const bake_plan *plan;
    attribute_selection selection;
    const attribute *old_material, *group;
    attribute_word blank[MAX_ROW_WORDS];
    bool is_baked[MAX_ROW_WORDS]; /* the words that are blank in the faces that are */
};

static void strip(const stripper *stripper, mesh *shape, arena *arena)
{
    const attribute_selection *selection = &stripper->selection;
    const mesh old = *shape;
    shape->layout = &selection->layout;
    shape->attributes = ARENA_NEW(arena, attribute_word, (size_t)old.vertex_count * shape->layout->width);
    const uint32_t width = shape->layout->width;
    for (local_index v = 0; shape->attributes && v < old.vertex_count; v++) {
        const attribute_word *given = mesh_row(&old, v);
        const bake_plan *plan = stripper->plan;
        const material_plan *material =
            &plan->materials[source_material_of(plan->source, stripper->old_material, given)];
        attribute_word *row = mesh_row(shape, v);
        for (uint32_t word = 0; word < width; word++)
            row[word] = material->is_baked && stripper->is_baked[word] ? stripper->blank[word]
                                                                       : given[selection->sources[word]];
        if (stripper->group)
            row[stripper->group->offset].label = material->group;
    }
}

static bool is_baked(const bake_plan *plan, const layout *all, const attribute *at)
{
    return at->kind == ATTRIBUTE_TEXCOORD || at->kind == ATTRIBUTE_TANGENT ||
           (plan->baked_colors && at == layout_find(all, ATTRIBUTE_COLOR, NULL)) ||
           (at->kind == ATTRIBUTE_NORMAL && plan->has_normal_maps && !plan->kept_with_textures &&
            !plan->is_for_levels);
}

static bool is_needed_in_shape(const bake_plan *plan, const attribute *at, bool baked)
{
    if (at->kind == ATTRIBUTE_MATERIAL)
        return json_array_size(plan->groups) > 1;
    if (at == source_clearance(plan->source) ||
        (at->kind == ATTRIBUTE_NORMAL && !plan->source->has_own_normals))
        return false;
    return !baked || (at->kind == ATTRIBUTE_COLOR ? plan->kept_count : plan->kept_with_textures);
}

static void stripper_fill(stripper *stripper, const bake_plan *plan, const layout *all)
{
    *stripper = (struct stripper){
        plan, {.layout.doubles = all->doubles}, .old_material = layout_find(all, ATTRIBUTE_MATERIAL, NULL)};
    const layout *kept = &stripper->selection.layout;
    for (const attribute *at = all->attributes; at < all->attributes + all->count; at++) {
        const bool baked = is_baked(plan, all, at);
        const bool is_needed = is_needed_in_shape(plan, at, baked);
        for (uint32_t word = 0; is_needed && word < at->width; word++)
            stripper->is_baked[kept->width + word] = baked;
        if (is_needed)
            select_attribute(&stripper->selection, at);
    }
    stripper->group = layout_find(kept, ATTRIBUTE_MATERIAL, NULL);
    default_row(kept, stripper->blank);
}

static void strip_cluster(work_unit *unit, void *stripper)
{
    strip(stripper, &unit->mesh, unit->scratch);
}

whittle_status shape_of_source(distributed_mesh *shape, const bake_plan *plan, distributed_mesh *clusters)
{
    stripper stripper;
    stripper_fill(&stripper, plan, &clusters->layout);
    return map_clusters(clusters, &(cluster_map){strip_cluster, &stripper, CHUNK_KEEP, shape,
                                                 .layout = stripped_layout(&stripper)});
}

stripper *stripper_make(const bake_plan *plan, const layout *input, arena *arena)
{
    stripper *made = ARENA_NEW(arena, stripper, 1);
    if (made)
        stripper_fill(made, plan, input);
    return made;
}

const layout *stripped_layout(const stripper *stripper)
{
    return &stripper->selection.layout;
}

bool weld_equal_vertices(mesh *mesh, arena *arena)
{
    /* Packing would round the positions to the layout's precision, which those on a grid need not have. */
    const layout *own = mesh->layout;
    layout exact = *own;
    exact.doubles = true;
    mesh->layout = &exact;
    const submesh whole = whole_mesh(mesh);
    record packed = {0, packed_size(&whole), arena_take(arena, packed_size(&whole), 1)};
    if (!arena_failed(arena)) {
        mesh_pack(&whole, packed.bytes);
        mesh_join(mesh, &exact, (record_list){&packed, 1}, true, arena);
    }
    mesh->layout = own;
    return !arena_failed(arena);
}

bool strip_and_weld(const stripper *stripper, const mesh *cluster, mesh *shape, arena *arena)
{
    *shape = *cluster;
    strip(stripper, shape, arena);
    return weld_equal_vertices(shape, arena);
}
