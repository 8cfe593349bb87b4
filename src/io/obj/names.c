#include "io/obj/names.h"
#include "io/obj/groups.h"
#include "io/obj/mtl.h"
#include "mesh/grow.h"
#include "mesh/hash.h"
#include <stdlib.h>

/* A name's first use in this rank's blocks. */
typedef struct mention {
    uint64_t offset, key;
    char name[MTL_NAME_SIZE];
} mention;

static obj_name_kind kind_of(uint64_t key)
{
    return (obj_name_kind)(key % OBJ_NAME_KINDS);
}

obj_name_kind obj_read_name(const text_block *block, const char *at, uint64_t *key)
{
    const obj_name_kind kind = word_is(at, "usemtl")                  ? OBJ_MATERIAL
                               : word_is(at, "g") || word_is(at, "o") ? OBJ_GROUP
                               : word_is(at, "mtllib")                ? OBJ_LIBRARY
                                                                      : OBJ_NO_NAME;
    if (kind == OBJ_NO_NAME)
        return kind;
    const char *name = skip_blanks(skip_word(at));
    uint64_t hash = 1;
    for (size_t i = 0, size = rest_of_line(block, name); i < size; i++)
        hash = hash_mix(hash + (unsigned char)name[i]);
    *key = hash * OBJ_NAME_KINDS + kind;
    return kind;
}

static int compare_keys(const void *a, const void *b)
{
    const uint64_t first = ((const keyed *)a)->key, second = ((const keyed *)b)->key;
    return (first > second) - (first < second);
}

uint32_t obj_label(const obj_names *names, uint64_t key, uint32_t otherwise)
{
    const keyed *found =
        bsearch(&(keyed){key, 0}, names->labels, names->label_count, sizeof *found, compare_keys);
    return found ? (uint32_t)found->value : otherwise;
}

/* Counts a name that is not in the set yet, and adds it. */
static bool is_new(obj_names *names, uint64_t key)
{
    if (!names->mentioned)
        names->mentioned = json_object();
    if (json_object_getn(names->mentioned, (const char *)&key, sizeof key))
        return false;
    json_object_setn_new_nocheck(names->mentioned, (const char *)&key, sizeof key, json_null());
    names->kind_counts[kind_of(key)]++;
    return true;
}

static bool is_within_limit(const obj_names *names, const input *input)
{
    return names->kind_counts[OBJ_LIBRARY] + names->kind_counts[OBJ_MATERIAL] <= MTL_MAX_MATERIALS ||
           input_fail(input, "it names more than the limit of %d materials and libraries", MTL_MAX_MATERIALS);
}

bool obj_note_name(obj_names *names, const text_block *block, const char *at, uint64_t key)
{
    const bool is_group = kind_of(key) == OBJ_GROUP;
    if ((is_group && names->kind_counts[OBJ_GROUP] > MAX_GROUPS) || !is_new(names, key))
        return true;
    const char *name = skip_blanks(skip_word(at));
    size_t size = rest_of_line(block, name);
    if (is_group && size > GROUP_NAME_SIZE)
        for (size = GROUP_NAME_SIZE; size && (name[size] & 0xc0) == 0x80;) /* not inside a character */
            size--;
    if (size >= MTL_NAME_SIZE)
        return text_fail(block, name, "the name is longer than the limit of %d bytes", MTL_NAME_SIZE - 1);
    if (!GROW(names->mentions, names->capacity, names->mention_count + 1, block->input->error))
        return false;
    mention *added = &names->mentions[names->mention_count++];
    *added = (mention){block->offset + (uint64_t)(name - block->begin), key, ""};
    memcpy(added->name, name, size);
    return is_within_limit(names, block->input);
}

static void drop_mentions(obj_names *names)
{
    free(names->mentions);
    json_decref(names->mentioned);
    *names = (obj_names){.labels = names->labels};
}

static void add_materials(obj_names *names, source *source, const mention *mentions, const keyed *order,
                          size_t count)
{
    mtl_library library = {source->task, source->extras, source->input.path, source->omissions,
                           .definitions = json_object()};
    for (size_t i = 0; i < count && !task_failed(source->task); i++) {
        const mention *mention = &mentions[order[i].value];
        if (kind_of(mention->key) == OBJ_LIBRARY) {
            mtl_read_files(&library, mention->name);
        } else if (kind_of(mention->key) == OBJ_MATERIAL) {
            const uint32_t label = mtl_use(&library, mention->name);
            names->labels[names->label_count++] = (keyed){mention->key, label};
            names->has_materials |= label != NO_MATERIAL;
        }
    }
    json_decref(library.definitions);
}

/* Label 0 is for faces in no group. */
static void add_groups(obj_names *names, source *source, const mention *mentions, const keyed *order,
                       size_t count)
{
    source->groups = json_pack("[s]", "");
    for (size_t i = 0; i < count; i++) {
        const mention *mention = &mentions[order[i].value];
        if (kind_of(mention->key) != OBJ_GROUP || !*mention->name || !strcmp(mention->name, "default"))
            continue;
        names->labels[names->label_count++] = (keyed){mention->key, json_array_size(source->groups)};
        json_array_append_new(source->groups, extras_text(mention->name, strlen(mention->name)));
    }
    names->has_groups = true;
}

whittle_status obj_resolve_names(obj_names *names, source *source, bool groups_wanted)
{
    task *task = source->task;
    size_t count = 0, distinct = 0;
    const mention *mentions = comm_gather(&task->comm, names->mentions, names->mention_count,
                                          sizeof *mentions, &task->scratch, &count);
    keyed *order = ARENA_NEW(&task->scratch, keyed, count);
    names->labels = ARENA_NEW(&task->scratch, keyed, count);
    drop_mentions(names);
    if (task_failed(task))
        return task->error.status;

    /* Libraries are read first, wherever their lines stand. Labels follow first use. */
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){(uint64_t)kind_of(mentions[i].key) << 62 | mentions[i].offset, i};
    sort_keyed(order, names->labels, count);
    for (size_t i = 0; i < count; i++)
        if (is_new(names, mentions[order[i].value].key))
            order[distinct++] = order[i];
    const bool groups_fit = names->kind_counts[OBJ_GROUP] <= MAX_GROUPS;
    if (!groups_wanted && names->kind_counts[OBJ_GROUP])
        omit(source->omissions, "the name of its one group");
    is_within_limit(names, &source->input);
    drop_mentions(names);

    add_materials(names, source, mentions, order, distinct);
    if (groups_wanted && groups_fit)
        add_groups(names, source, mentions, order, distinct);
    else if (groups_wanted)
        task_warn(task, "%s: its groups are left out, since there are more than %d", source->input.path,
                  MAX_GROUPS);
    sort_keyed(names->labels, order, names->label_count);
    return task->error.status;
}
