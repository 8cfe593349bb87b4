/* Groups are a label on each face, counted from 1, and a comment "group LABEL NAME" for each. Every format
 * that keeps face labels and comments then keeps groups. */
#pragma once
#include "io/extras.h"

#define GROUP_ATTRIBUTE "group"
enum { MAX_GROUPS = 4096, GROUP_NAME_SIZE = 200 };

/* The name in such a comment, or NULL if it is another. */
const char *group_in_comment(const json_t *comment, uint32_t *label);

/* The groups among the first `seen` comments. Starts as all zeroes. */
typedef struct group_index {
    json_t *labels; /* by name */
    size_t seen;
    uint32_t last;
} group_index;

/* Adds a file's groups to the comments; groups of one name are one group, in all the inputs. Gives the label
 * of each name, in `arena`; NULL on failure. */
uint32_t *groups_add(group_index *index, extras *extras, const json_t *names, arena *arena);
