/* The libraries, materials and groups that an OBJ file names, and the labels that its faces get from them. */
#pragma once
#include "io/source.h"
#include "io/text.h"
#include "mesh/sort.h"

typedef enum obj_name_kind {
    OBJ_NO_NAME,
    OBJ_LIBRARY,
    OBJ_MATERIAL,
    OBJ_GROUP,
    OBJ_NAME_KINDS
} obj_name_kind;

/* Starts as all zeroes. A name is known by a key, which is never 0. */
typedef struct obj_names {
    struct mention *mentions; /* this rank's */
    size_t mention_count, capacity, kind_counts[OBJ_NAME_KINDS];
    json_t *mentioned; /* their keys, as a set */

    keyed *labels; /* once resolved: by rising key, in the task's scratch arena */
    size_t label_count;
    bool has_materials, has_groups;
} obj_names;

/* What the statement at `at` names, and that name's key. */
obj_name_kind obj_read_name(const text_block *block, const char *at, uint64_t *key);
/* Notes the name of such a statement. False on failure. */
bool obj_note_name(obj_names *names, const text_block *block, const char *at, uint64_t key);

/* Collective. Adds the materials, and if wanted the groups, to the source, and frees the notes. */
whittle_status obj_resolve_names(obj_names *names, source *source, bool groups_wanted);
uint32_t obj_label(const obj_names *names, uint64_t key, uint32_t otherwise);
