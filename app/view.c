#include "app/mpi.h"
#include "app/session.h"
#include "app/values.h"
#include "app/view/distances.h"
#include "app/view/listing.h"
#include "app/view/server.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KEY_EXPORT = FIRST_LONG_KEY, KEY_DISTANCE, KEY_NO_DISTANCE };

static const struct argp_option options[] = {
    {"port", 'p', "P", 0, "Listen on this port (default: any free one)", 0},
    {"export", KEY_EXPORT, "DIR", 0, "Write the page and its data as a static site, and serve nothing", 0},
    {"distance", KEY_DISTANCE, NULL, 0,
     "Measure how far each further input is from the first, however large (default: up to 10 M triangles)",
     0},
    {"no-distance", KEY_NO_DISTANCE, NULL, 0, "Measure no distances", 0},
    {0}};

typedef struct arguments {
    uint16_t port;
    const char *export_folder;
    distance_choice distance;
} arguments;

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *arguments = state->input;
    switch (key) {
    case 'p':
        arguments->port = (uint16_t)parse_integer(state, "--port", text, 0, UINT16_MAX);
        return 0;
    case KEY_EXPORT:
        arguments->export_folder = text;
        return 0;
    case KEY_DISTANCE:
    case KEY_NO_DISTANCE:
        arguments->distance = key == KEY_DISTANCE ? DISTANCE_ALWAYS : DISTANCE_NEVER;
        return 0;
    case ARGP_KEY_END:
        if (arguments->port && arguments->export_folder)
            argp_error(state, "--export serves nothing, so it takes no --port");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void start_server(site *site, server *server)
{
    char path[PATH_MAX];
    if (!site_find_part(site, SERVER_MODULE, path))
        return;
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    server_start_function *start = module ? (server_start_function *)dlsym(module, SERVER_START) : NULL;
    if (!start) {
        site_fail(site, WHITTLE_BAD_INPUT, "cannot load the viewer's server: %s", dlerror());
        return;
    }
    const int cause = start(server);
    if (cause)
        site_fail(site, WHITTLE_IO_FAILED, "cannot listen on port %u: %s", server->port, strerror(cause));
}

static _Noreturn void serve(session *session, const server *server)
{
    char host[HOST_NAME_MAX + 1] = "";
    printf("http://127.0.0.1:%u/%s/\n", server->port, server->token);
    fflush(stdout);
    if (getenv("SSH_CONNECTION") && gethostname(host, sizeof host - 1) == 0)
        session_say(session, "On your own computer, first run: ssh -N -L %u:127.0.0.1:%u %s", server->port,
                    server->port, host);
    session_say(session, "Open that address in a browser. Ctrl-C stops the server.");
    for (;;)
        pause();
}

static int run(session *session)
{
    /* The server's thread uses both until the program is gone. */
    static site site;
    static server server = {.site = &site};
    arguments arguments = {0};
    session_parse(session, &arguments);
    const char *folder = arguments.export_folder;
    server.port = arguments.port;

    if (arguments.distance == DISTANCE_ALWAYS && session->files.input_count < 2)
        site_fail(&site, WHITTLE_BAD_OPTIONS, "--distance needs an original and at least one more input");

    /* All that can fail quickly comes before a build that may take long. */
    if (session->rank == 0 && site.status == WHITTLE_OK && site_add_page(&site)) {
        if (folder)
            site_may_export(&site, folder);
        else
            start_server(&site, &server);
    }
    model models[SITE_MAX_MODELS] = {0};
    add_models(session, &site, models);
    add_distances(session, &site, models, arguments.distance);
    if (session->rank == 0 && site.status == WHITTLE_OK)
        site_add_listing(&site, session->files.inputs, models, session->files.input_count);
    const int status = session_finish(session, site.status, &site.outcome, NULL);
    ranks_leave();
    if (status != EXIT_SUCCESS || session->rank != 0)
        return status;
    if (!folder)
        serve(session, &server);
    if (site_export(&site, folder))
        session_say(session, "%s: a static site; put it on any web server", folder);
    return session_finish(session, site.status, &site.outcome, NULL);
}

const command view_command = {
    .name = "view",
    .summary = "Show meshes or hierarchies in a browser",
    .parser = {.options = options,
               .parser = parse,
               .args_doc = "IN...",
               .doc =
                   "Prints a private address on this machine where a browser shows the input, streaming "
                   "detail as the camera needs it. A plain mesh gets its hierarchy built first. Up to four "
                   "inputs stand side by side, under one camera, and can be coloured by their distance from "
                   "the first.\v"
                   "Examples:\n"
                   "  whittle view scan.h5\n"
                   "  whittle view scan.ply small.ply --port 8080\n"
                   "  whittle view scan.h5 --export site"},
    .shared_options = OPTIONS_JOB | OPTIONS_DATASETS,
    .least_inputs = 1,
    .most_inputs = SITE_MAX_MODELS,
    .operation = WHITTLE_OPERATION_HIERARCHY,
    .run = run,
};
