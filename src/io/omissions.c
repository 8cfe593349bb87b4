#include "io/omissions.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The list leaves half of a message for the path. */
enum { NAME_SIZE = 128, LIST_SIZE = WHITTLE_MESSAGE_SIZE / 2 };

void omit(json_t *omissions, const char *format, ...)
{
    char name[NAME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    for (char *at = name; *at; at++) /* names come from files, and go to a terminal */
        *at = (unsigned char)*at < ' ' ? '?' : *at;
    json_object_set_new_nocheck(omissions, name, json_true());
}

void warn_of_omissions(task *task, const char *path, json_t *omissions)
{
    char list[LIST_SIZE] = "", rest[NAME_SIZE] = "";
    size_t used = 0, unlisted = 0;
    for (void *at = json_object_iter(omissions); at; at = json_object_iter_next(omissions, at)) {
        const char *name = json_object_iter_key(at);
        if (used + strlen(name) + sizeof "; " > sizeof list)
            snprintf(rest, sizeof rest, "; and %zu more", ++unlisted);
        else
            used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", used ? "; " : "", name);
    }
    if (used)
        task_warn(task, "%s: left out: %s%s", path, list, rest);
}
