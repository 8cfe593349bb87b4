/* Groups are a label on each face, counted from 1, and a comment "group LABEL NAME" for each. Every format
 * that keeps face labels and comments then keeps groups. */
#pragma once
#include <jansson.h>
#include <stdint.h>

#define GROUP_ATTRIBUTE "group"
enum { MAX_GROUPS = 4096, GROUP_NAME_SIZE = 200 };

/* The name in such a comment, or NULL if it is another. */
const char *group_in_comment(const json_t *comment, uint32_t *label);
/* A new string. */
json_t *group_comment(uint32_t label, const json_t *name);
