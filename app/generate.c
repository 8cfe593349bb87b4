#include "app/session.h"
#include "app/values.h"
#include <whittle/generate.h>

static const char *const shapes[] = {
    [WHITTLE_SHAPE_BODY] = "body", [WHITTLE_SHAPE_TERRAIN] = "terrain", [WHITTLE_SHAPE_SCAN] = "scan", NULL};

enum { KEY_TEXELS = FIRST_LONG_KEY };

static const struct argp_option options[] = {
    {"triangles", 't', "N", 0, "Make about N triangles, such as 200k or 1G", 0},
    {"seed", 's', "S", 0, "Choose another shape of the same kind (default: 0)", 0},
    {"texels", KEY_TEXELS, "N", 0, "Give a scan a texture atlas of about N texels in all, such as 16M", 0},
    {0}};

typedef struct arguments {
    session *session;
    whittle_generate_options options;
} arguments;

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *arguments = state->input;
    switch (key) {
    case 't':
        arguments->options.triangles = parse_count(state, "--triangles", text);
        return 0;
    case 's':
        arguments->options.seed = parse_integer(state, "--seed", text, 0, UINT64_MAX);
        return 0;
    case KEY_TEXELS:
        arguments->options.texels = parse_count(state, "--texels", text);
        return 0;
    case ARGP_KEY_END:
        arguments->options.shape =
            (whittle_shape)parse_choice(state, "KIND", arguments->session->files.inputs[0], shapes);
        if (!arguments->options.triangles)
            argp_error(state, "say how many triangles to make, with --triangles");
        if (arguments->options.texels && arguments->options.shape != WHITTLE_SHAPE_SCAN)
            argp_error(state, "only a scan can have a texture; leave out --texels");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int run(session *session)
{
    arguments arguments = {session, whittle_generate_defaults()};
    session_parse(session, &arguments);
    whittle_generate_report report = {0};
    const char *output = session->files.output;
    const whittle_status status =
        whittle_generate_files(&session->job, &session->files, &arguments.options, &report);
    if (status == WHITTLE_OK)
        session_summarize(session, &report.outcome, "%s: %s triangles", output,
                          show_count(report.triangles).text);
    return session_finish(session, status, &report.outcome,
                          json_pack("{sI sI}", "output_triangles", (json_int_t)report.triangles,
                                    "output_vertices", (json_int_t)report.vertices));
}

const command generate_command = {
    .name = "generate",
    .summary = "Make a scan-like mesh of any size",
    .parser = {.options = options,
               .parser = parse,
               .args_doc = "KIND OUT",
               .doc =
                   "Makes a scan-like mesh for trials and benchmarks. KIND is 'body' (closed and rough, with "
                   "uneven detail), 'terrain' (open, with flats and cliffs) or 'scan' (rooms with holes, "
                   "handles, thin sheets and small components).\v"
                   "Examples:\n"
                   "  whittle generate body rock.ply --triangles 4M\n"
                   "  whittle generate scan house.glb --triangles 1M --texels 16M\n"
                   "  mpirun -n 16 whittle generate terrain land.ply --triangles 1G --seed 7"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_WRITING,
    .least_inputs = 1,
    .most_inputs = 1,
    .writes = true,
    .run = run,
};
