#include "hierarchy/tiles/materials.h"
#include "bake/shrink.h"
#include "io/gltf/unlit.h"
#include "io/image/encode.h"
#include "io/images.h"
#include "io/json.h"
#include "io/texture_mapping.h"
#include <stdio.h>
#include <string.h>

static json_t *image_of(const extras *extras, uint64_t number)
{
    return json_item(extras->materials, "images", number);
}

/* A client gives up a tile whose image it cannot fetch. Reading has warned of those that are missing. */
static bool has_image(json_t *reference, void *input)
{
    char path[PATH_MAX];
    span bytes;
    return image_span(image_of(input, extras_image_of(input, reference)), path, &bytes);
}

static void list_materials(tile_materials *materials, const extras *input, const bake_plan *plan)
{
    const json_t *all = plan ? plan->groups : json_object_get(input->materials, "materials");
    materials->by_label = all ? json_deep_copy(all) : json_array();
    materials->baked_count = plan ? plan->baked_groups : 0;
    materials->map_count = plan ? plan->map_count : 0;
    for (size_t label = materials->baked_count; label < json_array_size(all); label++) {
        json_t *material = json_array_get(materials->by_label, label);
        material_visit_textures(material, has_image, (void *)input);
        extras_copy_textures(&materials->kept, input, material);
    }
}

static void link_images(tile_materials *materials)
{
    json_t *images = json_array();
    for (size_t i = 0; image_of(&materials->kept, i); i++) {
        const char *type = json_text(image_of(&materials->kept, i), "mimeType");
        json_t *name = json_sprintf(IMAGES_FOLDER "/%zu%s", i, image_extension_of(type));
        json_array_append_new(images,
                              json_pack("{ss+ ss}", "uri", "../", json_string_value(name), "mimeType", type));
        materials->image_names = materials->image_names ? materials->image_names : json_array();
        json_array_append_new(materials->image_names, name);
    }
    materials->linked.materials = json_copy(materials->kept.materials);
    json_object_set_new(materials->linked.materials, "images", images);
}

whittle_status materials_open(tile_materials *materials, task *task, const extras *input,
                              const bake_plan *plan, const whittle_files *files)
{
    list_materials(materials, input, plan);
    if (files->unlit)
        make_unlit(task, files->output, materials->by_label);
    /* Images are made to suit an output's name, and wait in a temporary file beside it. */
    char name[PATH_MAX];
    size_t length = strlen(files->output);
    while (length > 1 && files->output[length - 1] == '/')
        length--;
    snprintf(name, sizeof name, "%.*s.images.glb", (int)length, files->output);
    shrink_images(task, &(whittle_files){.output = name, .image_format = files->image_format}, 0,
                  &materials->kept);
    link_images(materials);
    return task->error.status;
}

void materials_close(tile_materials *materials)
{
    json_decref(materials->by_label);
    json_decref(materials->image_names);
    extras_close(&materials->linked);
    extras_close(&materials->kept);
}

typedef struct tile_namer {
    const tile_materials *materials;
    const encoded_image *maps;
    size_t offsets[MOST_MAPS];
    extras *extras;
} tile_namer;

static bool name_map(json_t *reference, void *context)
{
    const tile_namer *namer = context;
    const uint64_t map = json_whole(reference, "index", 0);
    json_t *image =
        json_pack("{ss sI sI}", "mimeType", image_mime_type(namer->maps[map].format), "byteOffset",
                  (json_int_t)namer->offsets[map], "byteLength", (json_int_t)namer->maps[map].size);
    json_t *sampler = json_pack("{si si}", "wrapS", GL_CLAMP_TO_EDGE, "wrapT", GL_CLAMP_TO_EDGE);
    json_object_set_new(reference, "index", json_integer(extras_add_image(namer->extras, image, sampler)));
    return true;
}

static json_t *material_of(void *context, uint32_t label, extras *extras)
{
    tile_namer *namer = context;
    const json_t *given = json_array_get(namer->materials->by_label, label);
    json_t *material = json_is_object(given) ? json_deep_copy(given) : NULL;
    namer->extras = extras;
    if (label < namer->materials->baked_count)
        material_visit_textures(material, name_map, namer);
    else if (material)
        extras_copy_textures(extras, &namer->materials->linked, material);
    return material;
}

bool encode_with_materials(task *task, const tile_materials *materials, tile_content content,
                           const encoded_image *maps, const whittle_files *files, encoded_tile *encoded)
{
    tile_namer namer = {materials, .maps = maps};
    size_t size = 0;
    for (uint32_t map = 0; map < materials->map_count; size += maps[map++].size)
        namer.offsets[map] = size;
    char *bytes = arena_take(&task->scratch, size, 1);
    for (uint32_t map = 0; bytes && size && map < materials->map_count; map++)
        memcpy(bytes + namer.offsets[map], maps[map].bytes, maps[map].size);
    content.material_of = material_of;
    content.context = &namer;
    content.images = (record){0, size, bytes};
    return !task_failed(task) && encode_tile(task, &content, files, encoded);
}

void materials_write_images(const tile_materials *materials, tileset_folder *folder)
{
    for (work_loop run =
             loop_own_share(folder->task, json_array_size(materials->image_names), 1, NO_PROGRESS);
         loop_next(&run);) {
        char path[PATH_MAX];
        span bytes;
        if (image_span(image_of(&materials->kept, run.index), path, &bytes))
            folder_copy(folder, json_string_value(json_array_get(materials->image_names, run.index)), &bytes);
    }
}
