#include "app/session.h"
#include "app/values.h"
#include <string.h>
#include <whittle/simplify.h>

enum {
    KEY_BORDERS = FIRST_LONG_KEY,
    KEY_KEEP_TOPOLOGY,
    KEY_CREASE_ANGLE,
    KEY_IMPORTANCE,
    KEY_CURVATURE_WEIGHT,
    KEY_COLOR_WEIGHT,
    KEY_NORMAL_WEIGHT,
    KEY_TEXTURE_WEIGHT,
    KEY_TEXTURES,
    KEY_TEXELS,
    KEY_NORMAL_MAP,
    KEY_FIELD_ERROR,
    KEY_FIELD_WEIGHT,
    KEY_MIN_ANGLE,
    KEY_MAX_EDGE,
    KEY_JOIN,
    KEY_NO_INTERSECTIONS,
    KEY_DUMP
};
enum { MOST_LEVELS = 32, MOST_WEIGHT = 1000, MOST_FIELDS = 64, NAME_SIZE = 64 };

static const struct argp_option options[] = {
    {0, 0, 0, 0, "Limits (a list with commas makes a chain of levels):", 1},
    {"triangles", 't', "N", 0, "Stop at N triangles, such as 200k or 1.5M", 0},
    {"ratio", 'r', "R", 0, "Stop at this part of the input's triangles, such as 0.01 or 1%", 0},
    {"error", 'e', "E", 0, "Stay within E of the input: model units, or % of its diagonal", 0},
    {0, 0, 0, 0, "Shape:", 2},
    {"borders", KEY_BORDERS, "keep|lock", 0, "Open borders keep their shape (default), or every bit", 0},
    {"keep-topology", KEY_KEEP_TOPOLOGY, NULL, 0, "Keep every hole, handle and component", 0},
    {"no-intersections", KEY_NO_INTERSECTIONS, NULL, 0, "Faces cross only where the input's did", 0},
    {"join", KEY_JOIN, "D", 0, "Close cracks narrower than D: model units, or % of the diagonal", 0},
    {"crease-angle", KEY_CREASE_ANGLE, "DEGREES", 0, "Sharper edges keep their line (default 120)", 0},
    {"importance", KEY_IMPORTANCE, "FIELD", 0, "A vertex field: w keeps w times the density, 255 locks", 0},
    {"curvature-weight", KEY_CURVATURE_WEIGHT, "W", 0, "Favour curved places (default 0)", 0},
    {0, 0, 0, 0, "Appearance:", 3},
    {"textures", KEY_TEXTURES, "auto|keep|bake", 0,
     "Bake a new atlas where seams would cost (default), never, or always", 0},
    {"texels", KEY_TEXELS, "N", 0, "Texels of all images together, such as 4M", 0},
    {"normal-map", KEY_NORMAL_MAP, NULL, 0, "Bake the input's shape into a normal map", 0},
    {"color-weight", KEY_COLOR_WEIGHT, "W", 0, "How much colours count (default 0.25)", 0},
    {"normal-weight", KEY_NORMAL_WEIGHT, "W", 0, "How much normals count (default 0.1)", 0},
    {"texture-weight", KEY_TEXTURE_WEIGHT, "W", 0, "How much a slip of the texture counts (default 0.5)", 0},
    {0, 0, 0, 0, "Simulation:", 4},
    {"field-error", KEY_FIELD_ERROR, "NAME=E", 0, "Change this vertex field by at most E; may be repeated",
     0},
    {"field-weight", KEY_FIELD_WEIGHT, "W", 0, "How much fields count (default 2)", 0},
    {"min-angle", KEY_MIN_ANGLE, "DEGREES", 0, "Make no smaller angle, up to 45", 0},
    {"max-edge", KEY_MAX_EDGE, "D", 0, "Make no longer edge: model units, or % of the diagonal", 0},
    {0, 0, 0, 0, "Inspection:", 5},
    {"dump", KEY_DUMP, "DIR", 0, "Write each round's mesh there, coloured by cluster", 0},
    {0}};

typedef struct arguments {
    whittle_simplify_options common;
    whittle_simplify_options levels[MOST_LEVELS]; /* only their limits, until parsing ends */
    size_t level_count;
    whittle_plan_options *plan;
    whittle_field_limit field_limits[MOST_FIELDS];
    char field_names[MOST_FIELDS][NAME_SIZE];
} arguments;

static void parse_limits(int key, const char *text, struct argp_state *state)
{
    arguments *arguments = state->input;
    size_t count = 0;
    for (const char *item = text; item; count++) {
        const char *comma = strchr(item, ',');
        char value[64];
        const size_t length = comma ? (size_t)(comma - item) : strlen(item);
        if (count == MOST_LEVELS || length >= sizeof value) {
            argp_error(state, "'%s' is too long; a chain has at most %d levels", text, MOST_LEVELS);
            return;
        }
        snprintf(value, sizeof value, "%.*s", (int)length, item);
        whittle_simplify_options *level = &arguments->levels[count];
        if (key == 't')
            level->target_triangles = parse_count(state, "--triangles", value);
        else if (key == 'r')
            level->target_ratio = parse_ratio(state, "--ratio", value);
        else if ((level->max_error.value =
                      parse_length(state, "--error", value, &level->max_error.relative)) == 0)
            argp_error(state, "--error must be above 0");
        item = comma ? comma + 1 : NULL;
    }
    if (arguments->level_count && arguments->level_count != count)
        argp_error(state, "each limit needs as many values as there are levels");
    arguments->level_count = count;
}

/* The name may have an equals sign of its own. */
static void parse_field_limit(const char *text, struct argp_state *state)
{
    arguments *arguments = state->input;
    const char *sign = strrchr(text, '=');
    const size_t count = arguments->common.field_limit_count;
    if (!sign || sign == text || sign - text >= NAME_SIZE || count == MOST_FIELDS) {
        argp_error(
            state,
            "--field-error takes a field's name and its error, such as heat=0.5, up to %d times; not '%s'",
            MOST_FIELDS, text);
        return;
    }
    snprintf(arguments->field_names[count], NAME_SIZE, "%.*s", (int)(sign - text), text);
    arguments->field_limits[count] = (whittle_field_limit){
        arguments->field_names[count], parse_real(state, "--field-error", sign + 1, 1e-100, 1e100)};
    arguments->common.field_limits = arguments->field_limits;
    arguments->common.field_limit_count++;
}

static void complete_levels(arguments *arguments, struct argp_state *state)
{
    if (!arguments->level_count && arguments->common.field_limit_count)
        arguments->level_count = 1;
    if (!arguments->level_count)
        argp_error(state, "say where to stop, with --triangles, --ratio or --error");
    for (size_t i = 0; i < arguments->level_count; i++) {
        const whittle_simplify_options limits = arguments->levels[i];
        arguments->levels[i] = arguments->common;
        arguments->levels[i].target_triangles = limits.target_triangles;
        arguments->levels[i].target_ratio = limits.target_ratio;
        arguments->levels[i].max_error = limits.max_error;
    }
    arguments->plan->levels = arguments->levels;
    arguments->plan->level_count = arguments->level_count;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    whittle_simplify_options *options = &((arguments *)state->input)->common;
    switch (key) {
    case 't':
    case 'r':
    case 'e':
        parse_limits(key, text, state);
        return 0;
    case KEY_BORDERS:
        options->lock_borders =
            parse_choice(state, "--borders", text, (const char *[]){"keep", "lock", NULL});
        return 0;
    case KEY_KEEP_TOPOLOGY:
        options->keep_topology = true;
        return 0;
    case KEY_NO_INTERSECTIONS:
        options->no_intersections = true;
        return 0;
    case KEY_JOIN:
        options->join.value = parse_length(state, "--join", text, &options->join.relative);
        return 0;
    case KEY_FIELD_ERROR:
        parse_field_limit(text, state);
        return 0;
    case KEY_FIELD_WEIGHT:
        options->field_weight = parse_real(state, "--field-weight", text, 0, MOST_WEIGHT);
        return 0;
    case KEY_MIN_ANGLE:
        options->min_angle = parse_real(state, "--min-angle", text, 0, 45);
        return 0;
    case KEY_MAX_EDGE:
        options->max_edge.value = parse_length(state, "--max-edge", text, &options->max_edge.relative);
        if (options->max_edge.value == 0)
            argp_error(state, "--max-edge must be above 0");
        return 0;
    case KEY_DUMP:
        options->dump = text;
        return 0;
    case KEY_CREASE_ANGLE:
        options->crease_angle = parse_real(state, "--crease-angle", text, 0, 180);
        return 0;
    case KEY_IMPORTANCE:
        options->importance = text;
        return 0;
    case KEY_CURVATURE_WEIGHT:
        options->curvature_weight = parse_real(state, "--curvature-weight", text, 0, MOST_WEIGHT);
        return 0;
    case KEY_COLOR_WEIGHT:
        options->color_weight = parse_real(state, "--color-weight", text, 0, MOST_WEIGHT);
        return 0;
    case KEY_NORMAL_WEIGHT:
        options->normal_weight = parse_real(state, "--normal-weight", text, 0, MOST_WEIGHT);
        return 0;
    case KEY_TEXTURE_WEIGHT:
        options->texture_weight = parse_real(state, "--texture-weight", text, 0, MOST_WEIGHT);
        return 0;
    case KEY_TEXTURES:
        options->textures = parse_textures(state, text);
        return 0;
    case KEY_TEXELS:
        options->texels = parse_count(state, "--texels", text);
        return 0;
    case KEY_NORMAL_MAP:
        options->normal_map = true;
        return 0;
    case ARGP_KEY_END:
        complete_levels(state->input, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* A run without a target has an error limit, of its own or beside those on fields. */
static bool has_error_bound(const whittle_simplify_options *level)
{
    return level->max_error.value > 0 || (!level->target_triangles && level->target_ratio == 0);
}

static json_t *field_bounds_of(const whittle_simplify_options *level, const whittle_simplify_report *report)
{
    json_t *bounds = json_object();
    for (size_t i = 0; i < level->field_limit_count; i++)
        json_object_set_new(bounds, level->field_limits[i].name,
                            json_real(report->field_error_share * level->field_limits[i].error));
    return bounds;
}

static json_t *figures_of(const whittle_simplify_options *level, const whittle_simplify_report *report)
{
    json_t *figures = json_pack(
        "{sI sI sI sI sI so? sf sf sI sI sI sI sI ss? ss? sI sI sI sI}", "input_triangles",
        (json_int_t)report->input_triangles, "target_triangles", (json_int_t)report->target_triangles,
        "output_triangles", (json_int_t)report->output_triangles, "clusters", (json_int_t)report->clusters,
        "rounds", (json_int_t)report->rounds, "error_bound",
        has_error_bound(level) ? json_real(report->error_bound) : NULL, "sampled_mean_distance",
        report->sampled_mean_distance, "sampled_max_distance", report->sampled_max_distance, "closed_holes",
        (json_int_t)report->closed_holes, "cut_handles", (json_int_t)report->cut_handles,
        "dropped_components", (json_int_t)report->dropped_components, "lost_texture_islands",
        (json_int_t)report->lost_texture_islands, "joins", (json_int_t)report->joins, "obstacle",
        report->obstacle, "textures", show_textures(report->baked_texels, report->kept_textures),
        "baked_texels", (json_int_t)report->baked_texels, "baked_pages", (json_int_t)report->baked_pages,
        "baked_charts", (json_int_t)report->baked_charts, "shrunk_texels", (json_int_t)report->shrunk_texels);
    json_object_set_new(figures, "field_error_bounds", field_bounds_of(level, report));
    json_object_set_new(figures, "lost_labels", json_integer((json_int_t)report->lost_labels));
    return figures;
}

static void tell_level(session *session, const whittle_simplify_options *level,
                       const whittle_simplify_report *report)
{
    if (report->closed_holes || report->cut_handles || report->dropped_components)
        session_say(session, "Small features that gave way: %s, %s, %s",
                    show_counted(report->closed_holes, "hole").text,
                    show_counted(report->cut_handles, "handle").text,
                    show_counted(report->dropped_components, "component").text);
    if (report->lost_texture_islands)
        session_say(session, "%s gave way",
                    show_counted(report->lost_texture_islands, "small texture island").text);
    if (report->baked_texels)
        session_say(session, "Textures %s: %s texels on %s, in %s",
                    show_textures(report->baked_texels, report->kept_textures),
                    show_count(report->baked_texels).text, show_counted(report->baked_pages, "page").text,
                    show_counted(report->baked_charts, "chart").text);
    else if (report->kept_textures)
        session_say(session, "Textures kept");
    if (report->shrunk_texels)
        session_say(session, "Kept images shrunk to %s texels", show_count(report->shrunk_texels).text);
    session_say(session, "Sampled distance from the input: mean %.3g, largest %.3g",
                report->sampled_mean_distance, report->sampled_max_distance);
    if (has_error_bound(level))
        session_say(session, "The result is within %.6g of the input", report->error_bound);
    for (size_t i = 0; i < level->field_limit_count; i++)
        session_say(session, "The field %s is within %.6g of the input's", level->field_limits[i].name,
                    report->field_error_share * level->field_limits[i].error);
    if (report->obstacle && session->rank == 0) {
        char message[WHITTLE_MESSAGE_SIZE];
        snprintf(message, sizeof message, "stopped at %s triangles, above the target of %s: %s",
                 show_count(report->output_triangles).text, show_count(report->target_triangles).text,
                 report->obstacle);
        session->job.warning(session->job.context, message);
    }
}

static int run(session *session)
{
    arguments arguments = {.common = whittle_simplify_defaults(), .plan = &session->plan};
    session_parse(session, &arguments);
    const size_t count = arguments.level_count;
    whittle_simplify_report reports[MOST_LEVELS];
    const whittle_status status =
        whittle_simplify_chain(&session->job, &session->files, arguments.levels, count, reports);
    if (status != WHITTLE_OK)
        return session_finish(session, status, &reports[0].outcome, NULL);

    char counts[MOST_LEVELS * (sizeof(shown) + 2)];
    json_t *levels = json_array();
    if (arguments.common.join.value > 0)
        session_say(session, "Joined %s pairs across cracks", show_count(reports[0].joins).text);
    for (size_t i = 0, length = 0; i < count; i++) {
        tell_level(session, &arguments.levels[i], &reports[i]);
        length += (size_t)snprintf(counts + length, sizeof counts - length, "%s%s", i ? ", " : "",
                                   show_count(reports[i].output_triangles).text);
        json_array_append_new(levels, figures_of(&arguments.levels[i], &reports[i]));
    }
    session_summarize(session, &reports[0].outcome, "%s: %s triangles from %s", session->files.output, counts,
                      show_count(reports[0].input_triangles).text);
    json_t *figures =
        count > 1 ? json_pack("{sO}", "levels", levels) : json_incref(json_array_get(levels, 0));
    json_decref(levels);
    return session_finish(session, status, &reports[0].outcome, figures);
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
                   "  whittle simplify part.stl light.stl --error 0.05\n"
                   "  whittle simplify scan.ply lod_{}.glb --ratio 30%,10%,2%\n"
                   "  mpirun -n 64 whittle simplify huge.ply small.ply -t 10M --memory 32G"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_DATASETS | OPTIONS_RECENTER |
                      OPTIONS_CHECKPOINT | OPTIONS_WRITING | OPTIONS_FLATTEN,
    .least_inputs = 1,
    .writes = true,
    .operation = WHITTLE_OPERATION_SIMPLIFY,
    .run = run,
};
