#include "app/commands.h"
#include "app/mpi.h"
#include "app/options.h"
#include "app/session.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The C library looks this up. */
__attribute__((visibility("default"))) const char *argp_program_version = "whittle " WHITTLE_VERSION;

static const char help[] = "Simplifies huge triangle meshes, on one machine or across MPI ranks.\v"
                           "Examples:\n"
                           "  whittle simplify scan.ply small.ply --ratio 1%\n"
                           "  mpirun -n 64 whittle simplify scan.ply small.glb --triangles 2M\n"
                           "  whittle simplify --help\n\n"
                           "Exit status: 0 done, 1 bad input or a failed run, 2 bad usage,\n"
                           "75 stopped by SIGUSR1 with a checkpoint to resume from.";

static error_t refuse_words(int key, char *text, struct argp_state *state)
{
    if (key == ARGP_KEY_ARG)
        argp_error(state, "unknown command '%s'", text);
    if (key == ARGP_KEY_NO_ARGS)
        argp_state_help(state, stderr, ARGP_HELP_STD_HELP ^ ARGP_HELP_EXIT_OK ^ ARGP_HELP_EXIT_ERR);
    return ARGP_ERR_UNKNOWN;
}

/* Answers --help and --version, and refuses anything else. */
static int run_without_command(const session *session)
{
    struct argp_option lines[COMMAND_COUNT + 3] = {{.doc = "Commands:"}};
    for (int i = 0; commands[i]; i++)
        lines[i + 1] = (struct argp_option){commands[i]->name,    0, NULL, OPTION_DOC | OPTION_NO_USAGE,
                                            commands[i]->summary, 1};
    lines[COMMAND_COUNT + 1] = (struct argp_option){.doc = "Options:", .group = -1};
    const struct argp parser = {
        .options = lines, .parser = refuse_words, .args_doc = "COMMAND [ARGUMENT...]", .doc = help};
    options_parse_once(&parser, session->rank, session->argc, session->argv, ARGP_IN_ORDER, NULL);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    session session = {whittle_job_defaults(), whittle_files_defaults(), .plan = whittle_plan_defaults(),
                       .argc = argc, .argv = argv};
    session_hold_signals();
    session.job.communicator = ranks_join(&session.rank);
    session.command = argc > 1 ? command_named(argv[1]) : NULL;
    const int status = session.command ? session.command->run(&session) : run_without_command(&session);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "whittle: standard output: %s\n", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
