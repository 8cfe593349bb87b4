/* The paths and the options that commands share. */
#pragma once
#include "app/command.h"

enum { MOST_SHARED_OPTIONS = 32 };

/* A command's own options and those that it shares. Give argp `root`, with the whole struct as its input. It
 * points into itself, so it must not be moved. */
typedef struct command_parser {
    struct argp root, shared;
    struct argp_child children[3];
    struct argp_option offered[MOST_SHARED_OPTIONS + 1];
    session *session;
    void *arguments; /* the input of the command's own parser */
} command_parser;

void command_parser_open(command_parser *parser, session *session, void *arguments);

/* Fills the session, and `arguments` through the command's parser. Exits after bad usage or --help. */
void options_parse(session *session, void *arguments);

/* argp_parse, with only rank 0 heard. */
void options_parse_once(const struct argp *parser, int rank, int argc, char **argv, unsigned flags,
                        void *input);

/* The axis of --up, for a command that has an option of that name itself. */
whittle_up parse_up(struct argp_state *state, const char *text);
