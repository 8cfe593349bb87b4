/* The commands' options, from which Python makes its keywords and their help. */
#include "app/commands.h"
#include "app/options.h"
#include "python/native/call.h"
#include <jansson.h>

/* NOLINTNEXTLINE(misc-no-recursion): argp's parsers form a tree */
static void list_options(const struct argp *parser, json_t *list)
{
    for (const struct argp_option *at = parser->options; at && (at->name || at->doc); at++)
        if (at->name && !(at->flags & OPTION_DOC))
            json_array_append_new(list, json_pack("[s s? s?]", at->name, at->arg, at->doc));
    for (const struct argp_child *child = parser->children; child && child->argp; child++)
        list_options(child->argp, list);
}

size_t whittle_python_describe(char *text, size_t room)
{
    json_t *by_command = json_object();
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        command_parser parser;
        command_parser_open(&parser, &(session){.command = commands[i]}, NULL);
        json_t *list = json_array();
        list_options(&parser.root, list);
        json_object_set_new(by_command, commands[i]->name, list);
    }
    json_t *all = json_pack("{ss so}", "version", WHITTLE_VERSION, "commands", by_command);
    const size_t size = json_dumpb(all, text, room, JSON_COMPACT);
    json_decref(all);
    return size;
}
