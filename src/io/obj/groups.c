#include "io/obj/groups.h"
#include "io/numbers.h"

static const char START[] = GROUP_ATTRIBUTE " ";

const char *group_in_comment(const json_t *comment, uint32_t *label)
{
    const char *at = json_string_value(comment);
    int64_t number = 0;
    if (!at || strncmp(at, START, strlen(START)) != 0)
        return NULL;
    at += strlen(START);
    if (!read_integer(&at, &number) || *at != ' ' || number < 1 || number > INT32_MAX)
        return NULL;
    *label = (uint32_t)number;
    return at + 1;
}

static void index_comments(group_index *index, const json_t *comments)
{
    if (!index->labels)
        index->labels = json_pack("{si}", "", 0);
    for (uint32_t label = 0; index->seen < json_array_size(comments); index->seen++) {
        const char *name = group_in_comment(json_array_get(comments, index->seen), &label);
        if (name && json_object_set_new_nocheck(index->labels, name, json_integer(label)) == 0)
            index->last = label > index->last ? label : index->last;
    }
}

uint32_t *groups_add(group_index *index, extras *extras, const json_t *names, arena *arena)
{
    uint32_t *labels = ARENA_NEW(arena, uint32_t, json_array_size(names));
    json_t *comments = json_array();
    index_comments(index, extras->comments);
    for (size_t i = 0; labels && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const json_t *earlier = json_object_get(index->labels, name);
        labels[i] = earlier ? (uint32_t)json_integer_value(earlier) : ++index->last;
        if (!earlier)
            json_array_append_new(comments, json_sprintf("%s%u %s", START, labels[i], name));
    }
    extras_add_comments(extras, comments);
    json_decref(comments);
    return labels;
}
