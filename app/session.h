/* One run of the program: its ranks, the shared options, and how it ends.
 *
 * Every rank runs the command. Standard output reaches the user from rank 0 alone, so commands just print
 * their results; remarks for standard error go through session_say. */
#pragma once
#include "app/command.h"
#include "app/meter.h"
#include <jansson.h>
#include <whittle/files.h>
#include <whittle/job.h>
#include <whittle/plan.h>

typedef struct session {
    whittle_job job;     /* ready for the library once session_parse returns */
    whittle_files files; /* likewise */
    int rank;
    bool quiet, dry_run;
    const char *report_path;   /* or NULL */
    whittle_plan_options plan; /* what the command will do; a parser adds the levels */
    const command *command;
    int argc;
    char **argv; /* the whole command line */
    meter meter;
} session;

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
 * writes --report from `outcome` and the command's own `figures`, an object that it frees, or NULL. */
int session_finish(session *session, whittle_status status, const whittle_outcome *outcome, json_t *figures);
