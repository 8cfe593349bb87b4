#include "app/options.h"
#include "app/session.h"
#include "app/values.h"
#include <string.h>
#include <whittle/hierarchy.h>

enum {
    KEY_EYE = FIRST_LONG_KEY,
    KEY_PIXELS,
    KEY_LOOK_AT,
    KEY_UP,
    KEY_FOV,
    KEY_HEIGHT,
    KEY_WIDTH,
    KEY_COLOR_BY,
    KEY_GEOMETRY_ONLY
};
enum { MOST_PIXELS = 1 << 20 };

static const struct argp_option options[] = {
    {"error", 'e', "E", 0, "Stay within E of the input: model units, or 0.1% of the diagonal", 0},
    {"triangles", 't', "N", 0, "Use at most N triangles, such as 200k", 0},
    {"color-by", KEY_COLOR_BY, "WHAT", 0,
     "Colour each cluster or each level, in place of the stored attributes", 0},
    {"geometry-only", KEY_GEOMETRY_ONLY, NULL, 0,
     "Count only the shape as error, and not texels, colours or normals", 0},
    {NULL, 0, NULL, 0, "A camera:", 1},
    {"eye", KEY_EYE, "X,Y,Z", 0, "Choose the detail for an eye here", 1},
    {"pixels", KEY_PIXELS, "P", 0, "Let the error cover at most P pixels (1; with --triangles, 0)", 1},
    {"look-at", KEY_LOOK_AT, "X,Y,Z", 0, "Look at this point, and cull what is out of view or faces away", 1},
    {"up", KEY_UP, "X,Y,Z", 0, "The direction that is up in the picture (0,1,0)", 1},
    {"fov", KEY_FOV, "DEGREES", 0, "The vertical field of view (60)", 1},
    {"height", KEY_HEIGHT, "PIXELS", 0, "The picture's height (1080)", 1},
    {"width", KEY_WIDTH, "PIXELS", 0, "The picture's width (16/9 of the height)", 1},
    {0}};

typedef struct arguments {
    whittle_cut_options cut;
    whittle_files *files;
    bool has_error, has_pixels, needs_eye;
} arguments;

static error_t parse_camera(int key, const char *text, struct argp_state *state)
{
    arguments *given = state->input;
    whittle_cut_options *cut = &given->cut;
    switch (key) {
    case KEY_EYE:
        parse_point(state, "--eye", text, cut->eye);
        cut->has_eye = true;
        break;
    case KEY_PIXELS:
        cut->max_error = parse_real(state, "--pixels", text, 0, MOST_PIXELS);
        given->has_pixels = true;
        break;
    case KEY_LOOK_AT:
        parse_point(state, "--look-at", text, cut->target);
        cut->has_target = true;
        break;
    case KEY_UP:
        if (!strchr(text, ',')) { /* the writing option of the same name */
            given->files->up = parse_up(state, text);
            return 0;
        }
        parse_point(state, "--up", text, cut->up);
        break;
    case KEY_FOV:
        cut->field_of_view = parse_real(state, "--fov", text, 0.001, 179);
        break;
    case KEY_HEIGHT:
        cut->height = (uint32_t)parse_integer(state, "--height", text, 1, MOST_PIXELS);
        break;
    case KEY_WIDTH:
        cut->width = (uint32_t)parse_integer(state, "--width", text, 1, MOST_PIXELS);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    given->needs_eye = true;
    return 0;
}

static void complete_cut(arguments *given, struct argp_state *state)
{
    whittle_cut_options *cut = &given->cut;
    if (given->needs_eye && !cut->has_eye)
        argp_error(state, "a camera needs --eye");
    if (given->has_error && cut->has_eye)
        argp_error(state, "with --eye, give the error in --pixels");
    if (!given->has_error && !cut->max_triangles && !cut->has_eye)
        argp_error(state, "say which cut, with --error, --triangles or --eye");
    if (cut->has_eye && !given->has_pixels && !cut->max_triangles)
        cut->max_error = 1;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    static const char *const colorings[] = {"cluster", "level", NULL};
    arguments *given = state->input;
    switch (key) {
    case 'e':
        given->cut.max_error = parse_length(state, "--error", text, &given->cut.error_is_relative);
        given->has_error = true;
        return 0;
    case 't':
        given->cut.max_triangles = parse_count(state, "--triangles", text);
        return 0;
    case KEY_COLOR_BY:
        given->cut.coloring = parse_choice(state, "--color-by", text, colorings) ? WHITTLE_COLOR_BY_LEVEL
                                                                                 : WHITTLE_COLOR_BY_CLUSTER;
        return 0;
    case KEY_GEOMETRY_ONLY:
        given->cut.geometry_only = true;
        return 0;
    case ARGP_KEY_END:
        complete_cut(given, state);
        return 0;
    default:
        return parse_camera(key, text, state);
    }
}

static json_t *figures_of(const whittle_cut_report *report)
{
    return json_pack("{sI sI sI sI sf}", "output_triangles", (json_int_t)report->triangles, "clusters",
                     (json_int_t)report->clusters, "culled_clusters", (json_int_t)report->culled_clusters,
                     "pages", (json_int_t)report->pages, "error", report->error);
}

static int run(session *session)
{
    arguments given = {.cut = whittle_cut_file_defaults(), .files = &session->files};
    session_parse(session, &given);
    whittle_cut_report report;
    const whittle_status status = whittle_cut_files(&session->job, &session->files, &given.cut, &report);
    if (status == WHITTLE_OK)
        session_summarize(session, &report.outcome, "%s: %s triangles, within %.3g of the input",
                          session->files.output, show_count(report.triangles).text, report.error);
    return session_finish(session, status, &report.outcome, figures_of(&report));
}

const command cut_command = {
    .name = "cut",
    .summary = "Write one level of a hierarchy as a mesh",
    .parser =
        {.options = options,
         .parser = parse,
         .args_doc = "LOD.h5 OUT",
         .doc = "Takes a mesh with no cracks from a hierarchy: by error, by triangle count, or for a camera. "
                "--triangles also caps the other two.\v"
                "Examples:\n"
                "  whittle cut scan.h5 small.ply --error 0.1%\n"
                "  whittle cut scan.h5 clusters.glb --triangles 100k --color-by cluster\n"
                "  whittle cut scan.h5 view.glb --eye=3,1,2 --look-at=0,0,0 --pixels 1"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_WRITING,
    .least_inputs = 1,
    .most_inputs = 1,
    .writes = true,
    .run = run,
};
