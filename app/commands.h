/* The table of commands. */
#pragma once
#include "app/command.h"
#include <string.h>

#define COMMAND(name) extern const command name##_command;
#include "app/commands.inc"
#undef COMMAND

static const command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "app/commands.inc"
    NULL};
enum { COMMAND_COUNT = sizeof commands / sizeof(const command *) - 1 };

/* NULL if there is none. */
static inline const command *command_named(const char *name)
{
    size_t place = 0;
    while (commands[place] && strcmp(commands[place]->name, name) != 0)
        place++;
    return commands[place];
}
