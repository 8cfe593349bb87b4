/* A subcommand of the program. Each has a file of its own and a line in commands.inc. */
#pragma once
#include "app/meter.h"
#include <argp.h>
#include <stdbool.h>
#include <stddef.h>
#include <whittle/plan.h>

struct session;

enum { EXIT_USAGE = 2, EXIT_SUSPENDED = 75 /* EX_TEMPFAIL: run it again */ };

/* The shared options that a command takes beside its own and --quiet. */
enum {
    OPTIONS_JOB = 1,         /* --memory, --scratch, --jobs */
    OPTIONS_REPORT = 2,      /* --report */
    OPTIONS_DATASETS = 4,    /* for reading meshes: --points, --faces, --dry-run, --nodes */
    OPTIONS_RECENTER = 8,    /* --recenter */
    OPTIONS_CHECKPOINT = 16, /* --checkpoint */
    OPTIONS_WRITING = 32,    /* --up, --normals, --unlit, --compress, --image-format */
    OPTIONS_FLATTEN = 64,    /* --flatten */
    OPTIONS_LOOKS = 512,     /* the first three of those alone */
    OPTIONS_IMAGES = 1024    /* the last of those alone */
};

/* Options without a short form number their keys from here. */
enum { FIRST_LONG_KEY = 0x100 };

typedef struct command {
    const char *name;
    const char *summary; /* one line for `whittle --help` */
    struct argp parser;  /* its own options and help; the session takes the paths */
    unsigned shared_options;
    size_t least_inputs, most_inputs; /* 0 for no upper limit */
    bool writes;                      /* a last path, after the inputs, is the output */
    whittle_operation operation;      /* for planning, with OPTIONS_DATASETS */
    /* Calls session_parse, then one library function, then session_finish. Returns the exit status. */
    int (*run)(struct session *session);
} command;

/* One run of a command. See session.h. */
typedef struct session {
    whittle_job job;               /* ready for the library once session_parse returns */
    whittle_files files;           /* likewise */
    const whittle_mesh *last_mesh; /* in place of the last input, which compare reads apart; or NULL */
    int rank;
    bool quiet, dry_run, prints_json;
    const char *report_path;   /* or NULL */
    whittle_plan_options plan; /* what the command will do; a parser adds the levels */
    const command *command;
    int argc;
    char **argv; /* the whole command line, until it is parsed */
    meter meter;
} session;
