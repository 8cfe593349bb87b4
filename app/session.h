/* How one run of the program starts, tells of its progress, and ends.
 *
 * Every rank runs the command. Standard output reaches the user from rank 0 alone, so commands just print
 * their results; remarks for standard error go through session_say.
 *
 * Python runs the same commands, with python/native/session.c in place of session.c. So a command holds
 * nothing before session_parse, prints nothing under `prints_json`, and never exits. */
#pragma once
#include "app/command.h"
#include <jansson.h>

/* Call first. A request to stop, or to save and exit, that comes while MPI starts then waits for
 * session_parse. */
void session_hold_signals(void);

/* Parses the command line, handing `arguments` to the command's parser as its input. Does not return after
 * bad usage, --help or --dry-run; a parser reports the former with argp_error. */
void session_parse(session *session, void *arguments);

/* Prints a line to standard error, once, unless --quiet was given. */
void session_say(session *session, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Says the closing line: the given text, then the time, the ranks and the peak memory. */
void session_summarize(session *session, const whittle_outcome *outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Ends a library call, and returns the exit status. After a failure it prints the message. Otherwise it
 * answers --json and --report with the command's own `figures`, an object that it frees, or NULL. */
int session_finish(session *session, whittle_status status, const whittle_outcome *outcome, json_t *figures);

/* A hierarchy is read through a memory map, so the program gets SIGBUS if the file shrinks meanwhile. From
 * here on, that ends the program with a message. `path` is borrowed. */
void explain_shrinking_input(const char *path);
