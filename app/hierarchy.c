#include "app/session.h"
#include "app/values.h"
#include <float.h>
#include <whittle/hierarchy.h>

enum { KEY_TRIANGLES = FIRST_LONG_KEY, KEY_VERTICES, KEY_GRID, KEY_TEXTURES };

static const struct argp_option options[] = {
    {"cluster-triangles", KEY_TRIANGLES, "N", 0, "At most N triangles in a cluster, from 16 to 256 (128)", 0},
    {"cluster-vertices", KEY_VERTICES, "N", 0, "At most N vertices in a cluster, from 16 to 256 (128)", 0},
    {"grid", KEY_GRID, "STEP", 0,
     "Snap positions to a grid at least this fine, in model units (by default, 1/64 of a short edge or "
     "finer)",
     0},
    {"textures", KEY_TEXTURES, "auto|keep|bake", 0,
     "Keep the input's textures, or bake a small atlas into each page; auto bakes those of scans (auto)", 0},
    {0}};

static uint32_t parse_limit(struct argp_state *state, const char *option, const char *text)
{
    return (uint32_t)parse_integer(state, option, text, WHITTLE_LEAST_CLUSTER_LIMIT,
                                   WHITTLE_CUT_CLUSTER_LIMIT);
}

typedef struct arguments {
    whittle_hierarchy_options *options;
    whittle_plan_options *plan;
} arguments;

static error_t parse(int key, char *text, struct argp_state *state)
{
    const arguments *given = state->input;
    whittle_hierarchy_options *options = given->options;
    switch (key) {
    case KEY_TRIANGLES:
        options->cluster_triangles = parse_limit(state, "--cluster-triangles", text);
        return 0;
    case KEY_VERTICES:
        options->cluster_vertices = parse_limit(state, "--cluster-vertices", text);
        return 0;
    case KEY_GRID:
        options->grid = parse_real(state, "--grid", text, DBL_MIN, DBL_MAX);
        return 0;
    case KEY_TEXTURES:
        options->textures = given->plan->textures = parse_textures(state, text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static json_t *figures_of(const whittle_hierarchy_report *report)
{
    return json_pack("{sI si sI sI sI sI sI sf sI ss? sI}", "input_triangles",
                     (json_int_t)report->input_triangles, "levels", (int)report->levels, "clusters",
                     (json_int_t)report->clusters, "stored_triangles", (json_int_t)report->stored_triangles,
                     "root_triangles", (json_int_t)report->root_triangles, "pages", (json_int_t)report->pages,
                     "bytes", (json_int_t)report->bytes, "grid", report->grid, "groups_with_changed_topology",
                     (json_int_t)report->loosened_groups, "textures",
                     show_textures(report->baked_texels, report->kept_textures), "baked_texels",
                     (json_int_t)report->baked_texels);
}

static int run(session *session)
{
    whittle_hierarchy_options options = whittle_hierarchy_defaults();
    session_parse(session, &(arguments){&options, &session->plan});
    whittle_hierarchy_report report;
    const whittle_status status = whittle_hierarchy_files(&session->job, &session->files, &options, &report);
    if (status == WHITTLE_OK)
        session_summarize(session, &report.outcome, "%s: %u levels over %s triangles, %s",
                          session->files.output, report.levels, show_count(report.input_triangles).text,
                          show_size(report.bytes).text);
    if (status == WHITTLE_OK && report.baked_texels)
        session_say(session, "Textures %s: %s texels",
                    show_textures(report.baked_texels, report.kept_textures),
                    show_count(report.baked_texels).text);
    else if (status == WHITTLE_OK && report.kept_textures)
        session_say(session, "Textures kept");
    return session_finish(session, status, &report.outcome, figures_of(&report));
}

const command hierarchy_command = {
    .name = "hierarchy",
    .summary = "Build a cluster hierarchy for renderers",
    .parser =
        {.options = options,
         .parser = parse,
         .args_doc = "IN... OUT.h5",
         .doc = "Builds levels of detail out of small clusters, from which any view can take a cut with no "
                "cracks and a known error. Several inputs are one mesh.\v"
                "Examples:\n"
                "  whittle hierarchy scan.ply scan.h5\n"
                "  mpirun -n 64 whittle hierarchy tiles/*.obj site.h5 --memory 32G"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_DATASETS | OPTIONS_RECENTER |
                      OPTIONS_CHECKPOINT | OPTIONS_IMAGES,
    .least_inputs = 1,
    .writes = true,
    .operation = WHITTLE_OPERATION_HIERARCHY,
    .run = run,
};
