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

json_t *group_comment(uint32_t label, const json_t *name)
{
    return json_sprintf("%s%u %s", START, label, json_string_value(name));
}
