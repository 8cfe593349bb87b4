/* The paths and the options that commands share. */
#pragma once
#include "app/command.h"

/* Fills the session, and `arguments` through the command's parser. Exits after bad usage or --help. */
void options_parse(session *session, void *arguments);

/* argp_parse, with only rank 0 heard. */
void options_parse_once(const struct argp *parser, int rank, int argc, char **argv, unsigned flags,
                        void *input);

/* The axis of --up, for a command that has an option of that name itself. */
whittle_up parse_up(struct argp_state *state, const char *text);
