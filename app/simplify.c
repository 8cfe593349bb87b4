#include "app/session.h"
#include "app/values.h"
#include <stdlib.h>
#include <whittle/simplify.h>

static const struct argp_option options[] = {
    {"triangles", 't', "N", 0, "Stop at N triangles, such as 200k or 1.5M", 0},
    {"ratio", 'r', "R", 0, "Stop at this part of the input's triangles, such as 0.01 or 1%", 0},
    {0}};

static error_t parse(int key, char *text, struct argp_state *state)
{
    whittle_simplify_options *options = state->input;
    switch (key) {
    case 't':
        options->target_triangles = parse_count(state, "--triangles", text);
        return 0;
    case 'r':
        options->target_ratio = parse_ratio(state, "--ratio", text);
        return 0;
    case ARGP_KEY_END:
        if (!options->target_triangles && options->target_ratio == 0)
            argp_error(state, "say where to stop, with --triangles or --ratio");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static json_t *figures_of(const whittle_simplify_report *report)
{
    return json_pack("{sI sI sI sI sI ss?}", "input_triangles", (json_int_t)report->input_triangles,
                     "target_triangles", (json_int_t)report->target_triangles, "output_triangles",
                     (json_int_t)report->output_triangles, "clusters", (json_int_t)report->clusters, "rounds",
                     (json_int_t)report->rounds, "obstacle", report->obstacle);
}

static int run(session *session)
{
    whittle_simplify_options options = whittle_simplify_defaults();
    session_parse(session, &options);
    whittle_simplify_report report = {0};
    const whittle_status status = whittle_simplify_files(&session->job, &session->files, &options, &report);
    if (status == WHITTLE_OK)
        session_summarize(session, &report.outcome, "%s: %s triangles from %s", session->files.output,
                          show_count(report.output_triangles).text, show_count(report.input_triangles).text);
    return session_finish(session, status, &report.outcome, figures_of(&report));
}

const command simplify_command = {
    .name = "simplify",
    .summary = "Reduce a mesh to fewer triangles",
    .parser = {.options = options,
               .parser = parse,
               .args_doc = "IN... OUT",
               .doc =
                   "Reduces a mesh to fewer triangles. Several inputs are one mesh, and formats follow the "
                   "extensions. The first limit that is met stops the run.\v"
                   "Examples:\n"
                   "  whittle simplify scan.ply small.ply --ratio 1%\n"
                   "  whittle simplify tiles/*.obj site.glb --triangles 500k\n"
                   "  mpirun -n 64 whittle simplify huge.ply small.ply -t 10M --memory 32G"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_DATASETS | OPTIONS_RECENTER,
    .least_inputs = 1,
    .writes = true,
    .run = run,
};
