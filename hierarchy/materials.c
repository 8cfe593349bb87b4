#include "hierarchy/materials.h"
#include "io/json.h"

static bool remove_texture(json_t *reference, void *context)
{
    (void)reference;
    (void)context;
    return false;
}

void keep_unbaked_materials(extras *extras, const bake_plan *plan)
{
    struct extras old = extras_take_materials(extras);
    extras->materials = json_object();
    for (size_t group = 0; group < json_array_size(plan->groups); group++) {
        const json_t *planned = json_array_get(plan->groups, group);
        if (json_is_null(planned)) /* the last, so its number lies past the end */
            continue;
        json_t *material = json_deep_copy(planned);
        if (group < plan->baked_groups)
            material_visit_textures(material, remove_texture, NULL);
        else
            extras_copy_textures(extras, &old, material);
        json_array_append_new(json_list(extras->materials, "materials"), material);
    }
    extras_close(&old);
}

void describe_baking(json_t *description, const bake_plan *plan)
{
    static const char *const kinds[] = {
        [MAP_BASE] = "base", [MAP_COLOR] = "color", [MAP_DATA] = "data", [MAP_NORMALS] = "normals"};
    for (const texture_map *map = plan->maps; map < plan->maps + plan->map_count; map++)
        json_array_append_new(json_list(description, "maps"),
                              json_pack("{ss ss}", "property", map->property, "kind", kinds[map->kind]));
    for (size_t group = 0; group < plan->baked_groups; group++)
        json_array_append(json_list(description, "baked_materials"), json_array_get(plan->groups, group));
}
