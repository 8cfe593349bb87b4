#include "hierarchy/cut_materials.h"
#include "io/images.h"
#include "io/json.h"
#include "io/paths.h"
#include "mesh/distinct.h"
#include "mesh/grow.h"
#include "store/progress.h"
#include <stdio.h>
#include <stdlib.h>

enum { LIMIT = WHITTLE_CUT_CLUSTER_LIMIT };

/* Kept materials come first, and are the same for all pages. */
static uint64_t key_of(const cut_materials *materials, uint32_t page, uint32_t number)
{
    return (number < materials->baked_count ? ((uint64_t)page + 1) << 32 : 0) | number;
}

uint32_t cut_material_label(const cut_materials *materials, uint32_t page, uint32_t number)
{
    if (number >= materials->stored_count)
        return materials->baked_count ? NO_MATERIAL : number;
    if (materials->all)
        return materials->all[number];
    const keyed *found = find_key(materials->used, materials->used_count, key_of(materials, page, number));
    return found ? (uint32_t)found->value : NO_MATERIAL;
}

typedef struct key_list {
    keyed *items;
    size_t count, capacity;
} key_list;

/* A page's few materials come over and over, so the latest keys are searched first. */
static void add_key(key_list *list, uint64_t key, error_info *error)
{
    enum { RECENT = 16 };
    for (size_t back = 1; back <= RECENT && back <= list->count; back++)
        if (list->items[list->count - back].key == key)
            return;
    if (GROW(list->items, list->capacity, list->count + 1, error))
        list->items[list->count++] = (keyed){key, 0};
}

static void list_meshlet(const cut_materials *materials, hierarchy_file *file, whittle_cut_choice choice,
                         uint32_t word, key_list *list)
{
    const whittle_cut_info *info = whittle_cut_describe(file->hierarchy);
    task *task = file->task;
    whittle_cut_word *rows = ARENA_NEW(&task->scratch, whittle_cut_word, (size_t)LIMIT * info->row_width);
    int32_t positions[3 * LIMIT];
    uint8_t corners[3 * LIMIT];
    whittle_cut_cluster meshlet;
    whittle_cut_describe_cluster(file->hierarchy, choice.page, choice.cluster, &meshlet);
    if (!rows || !hierarchy_file_check(file, whittle_cut_decode(file->hierarchy, choice.page, choice.cluster,
                                                                positions, rows, corners)))
        return;
    hierarchy_file_touch(file, sizeof *rows * meshlet.vertex_count * info->row_width);
    for (size_t v = 0; v < meshlet.vertex_count; v++)
        if (rows[v * info->row_width + word].label < materials->stored_count)
            add_key(list, key_of(materials, choice.page, rows[v * info->row_width + word].label),
                    &task->error);
}

/* Collective. */
static void list_used(cut_materials *materials, hierarchy_file *file, const whittle_cut_choice *meshlets,
                      uint32_t count)
{
    task *task = file->task;
    const whittle_cut_info *info = whittle_cut_describe(file->hierarchy);
    key_list own = {0};
    for (const whittle_cut_attribute *at = info->attributes; at < info->attributes + info->attribute_count;
         at++)
        if (at->kind == WHITTLE_CUT_MATERIAL)
            for (work_loop run = loop_own_share(task, count, 1, NO_PROGRESS); loop_next(&run);)
                list_meshlet(materials, file, meshlets[run.index], at->offset, &own);
    materials->used =
        comm_gather(&task->comm, own.items, own.count, sizeof(keyed), &task->scratch, &materials->used_count);
    materials->used_count = keep_distinct(materials->used, materials->used_count, &task->scratch);
    free(own.items);
}

typedef struct atlas_namer {
    hierarchy_file *file;
    extras *extras;
    uint32_t page;
} atlas_namer;

/* The image stays in the hierarchy's file until the output needs it. */
static bool name_atlas(json_t *reference, void *context)
{
    const atlas_namer *namer = context;
    hierarchy_file *file = namer->file;
    const uint64_t map = json_whole(reference, "index", NOT_WHOLE);
    whittle_cut_page page = {0};
    whittle_cut_atlas atlas = {0};
    const bool is_found = map < WHITTLE_CUT_MAP_LIMIT &&
                          whittle_cut_describe_page(file->hierarchy, namer->page, &page) &&
                          whittle_cut_describe_atlas(file->hierarchy, namer->page, (uint32_t)map, &atlas);
    if (!hierarchy_file_check(file, is_found ? WHITTLE_CUT_OK : WHITTLE_CUT_DAMAGED))
        return false;
    const span bytes = {file->path, -1, .offset = WHITTLE_CUT_FILE_OFFSET + page.range.offset + atlas.offset,
                        .size = atlas.size};
    json_t *image = image_embedded(file->task, &bytes, true);
    char name[64];
    snprintf(name, sizeof name, "page-%u-%u%s", namer->page, (unsigned)map,
             image_extension_of(atlas.mime_type));
    json_object_set_new(image, "uri", json_string(name));
    json_object_set_new(reference, "index", json_integer(extras_add_image(namer->extras, image, NULL)));
    return true;
}

/* `labels` are those of the file's materials in `stored`. */
static json_t *material_for(uint64_t key, hierarchy_file *file, const json_t *description,
                            const extras *stored, const uint32_t *labels, extras *extras)
{
    const uint32_t number = (uint32_t)key;
    if (key == number) {
        json_t *material = json_deep_copy(extras_material(stored, labels[number]));
        extras_copy_textures(extras, stored, material);
        return material;
    }
    json_t *material = json_deep_copy(json_item(description, "baked_materials", number));
    if (hierarchy_file_check(file, json_is_object(material) ? WHITTLE_CUT_OK : WHITTLE_CUT_DAMAGED))
        material_visit_textures(material, name_atlas,
                                &(atlas_namer){file, extras, (uint32_t)(key >> 32) - 1});
    return material;
}

void cut_materials_add(cut_materials *materials, hierarchy_file *file, const whittle_cut_choice *meshlets,
                       uint32_t count, extras *extras)
{
    task *task = file->task;
    const whittle_cut_info *info = whittle_cut_describe(file->hierarchy);
    json_t *description = hierarchy_file_description(file);
    const uint32_t *labels = hierarchy_file_extras(file, description, extras, &task->scratch);
    *materials = (cut_materials){(uint32_t)json_array_size(json_object_get(description, "materials")),
                                 (uint32_t)info->baked_material_count,
                                 .all = info->format_version < 2 ? labels : NULL};
    hierarchy_file_check(file, materials->baked_count <= materials->stored_count ? WHITTLE_CUT_OK
                                                                                 : WHITTLE_CUT_DAMAGED);
    if (info->format_version >= 2) {
        struct extras stored = extras_take_materials(extras);
        list_used(materials, file, meshlets, materials->stored_count ? count : 0);
        for (size_t i = 0; i < materials->used_count && !task_failed(task); i++)
            materials->used[i].value = extras_add_material(
                extras, material_for(materials->used[i].key, file, description, &stored, labels, extras));
        extras_close(&stored);
    }
    json_decref(description);
}
