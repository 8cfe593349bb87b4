#include "app/figures.h"
#include "app/session.h"
#include <math.h>
#include <whittle/compare.h>

enum { KEY_JSON = FIRST_LONG_KEY, KEY_IMAGE, KEY_HEATMAP };

typedef struct arguments {
    whittle_compare_options options;
    bool *prints_json;
} arguments;

static const struct argp_option options[] = {
    {"json", KEY_JSON, NULL, 0, "Print JSON", 0},
    {"image", KEY_IMAGE, "OUT.png", 0, "Draw A, B and the error side by side", 0},
    {"heatmap", KEY_HEATMAP, "OUT.ply", 0, "Write A, coloured by its distance to B", 0},
    {0}};

static error_t parse(int key, char *text, struct argp_state *state)
{
    arguments *arguments = state->input;
    if (key == KEY_JSON)
        *arguments->prints_json = true;
    else if (key == KEY_IMAGE)
        arguments->options.image = text;
    else if (key == KEY_HEATMAP)
        arguments->options.heatmap = text;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static double relative_change(double before, double after)
{
    return before == after ? 0 : (after - before) / fabs(before);
}

static json_t *distances_json(const whittle_distances *distances)
{
    return json_pack("{so so so}", "mean", json_figure(distances->mean), "rms", json_figure(distances->rms),
                     "max", json_figure(distances->max));
}

static whittle_distances figures_of(const whittle_field_change *change)
{
    return (whittle_distances){change->mean, change->rms, change->max};
}

static json_t *fields_json(const whittle_field_change *changes, size_t count)
{
    json_t *fields = json_object();
    for (const whittle_field_change *change = changes; change < changes + count; change++) {
        const whittle_distances figures = figures_of(change);
        json_object_set_new(fields, change->name, distances_json(&figures));
    }
    return fields;
}

static json_t *report_json(const whittle_compare_report *report, const whittle_field_change *changes)
{
    const whittle_mesh_figures *a = &report->original, *b = &report->result;
    json_t *object = distances_json(&report->both_ways);
    json_object_update_new(
        object, json_pack("{so so so so so so so so}", "a_to_b", distances_json(&report->original_to_result),
                          "b_to_a", distances_json(&report->result_to_original), "area_change",
                          json_figure(relative_change(a->area, b->area)), "volume_change",
                          json_figure(relative_change(a->volume, b->volume)), "color_scale",
                          json_figure(report->color_scale), "color_psnr", json_figure(report->color_psnr),
                          "a", figures_json(a), "b", figures_json(b)));
    json_object_set_new(object, "fields", fields_json(changes, report->field_change_count));
    return object;
}

static void print_distances(const char *name, const whittle_distances *distances, double scale)
{
    printf("%-*s%*.4g%*.4g%*.4g\n", FIGURE_NAME_WIDTH, name, FIGURE_WIDTH, distances->mean * scale,
           FIGURE_WIDTH, distances->rms * scale, FIGURE_WIDTH, distances->max * scale);
}

static void print_change(const char *name, double before, double after)
{
    if (isfinite(relative_change(before, after)))
        printf("%-*s%+*.3g%%\n", FIGURE_NAME_WIDTH, name, 2 * FIGURE_WIDTH - 1,
               100 * relative_change(before, after));
}

static void print_report(const whittle_compare_report *report, const whittle_field_change *changes)
{
    const whittle_mesh_figures meshes[2] = {report->original, report->result};
    printf("%-*s%*s%*s%*s\n", FIGURE_NAME_WIDTH, "distance", FIGURE_WIDTH, "mean", FIGURE_WIDTH, "RMS",
           FIGURE_WIDTH, "max");
    print_distances("both ways", &report->both_ways, 1);
    if (meshes[0].diagonal > 0)
        print_distances("  % of A's diagonal", &report->both_ways, 100 / meshes[0].diagonal);
    print_distances("A to B", &report->original_to_result, 1);
    print_distances("B to A", &report->result_to_original, 1);
    if (!isnan(report->color_psnr))
        printf("%-*s%*.1f dB\n", FIGURE_NAME_WIDTH, "colour PSNR", FIGURE_WIDTH, report->color_psnr);
    if (report->field_change_count)
        printf("\nchange of fields\n");
    for (const whittle_field_change *change = changes; change < changes + report->field_change_count;
         change++) {
        const whittle_distances figures = figures_of(change);
        print_distances(change->name, &figures, 1);
    }
    printf("\n%*s%*s\n", FIGURE_NAME_WIDTH + FIGURE_WIDTH, "A", FIGURE_WIDTH, "B");
    figures_print(meshes, 2);
    print_change("area change", meshes[0].area, meshes[1].area);
    print_change("volume change", meshes[0].volume, meshes[1].volume);
}

static int run(session *session)
{
    arguments arguments = {whittle_compare_defaults(), &session->prints_json};
    session_parse(session, &arguments);
    /* All inputs but the last are A, as they were for simplify; --points and --faces describe them. */
    whittle_files original = session->files;
    const whittle_files result = {.inputs = &original.inputs[--original.input_count],
                                  .input_count = 1,
                                  .input_mesh = session->last_mesh};
    whittle_compare_report report;
    whittle_field_change changes[WHITTLE_MAX_FIELD_CHANGES];
    arguments.options.field_changes = changes;
    const whittle_status status =
        whittle_compare_files(&session->job, &original, &result, &arguments.options, &report);
    const int exit_status = session_finish(session, status, &report.outcome, report_json(&report, changes));
    if (status == WHITTLE_OK && !session->prints_json)
        print_report(&report, changes);
    return exit_status;
}

const command compare_command = {
    .name = "compare",
    .summary = "Measure and show the distance between two meshes",
    .parser = {.options = options,
               .parser = parse,
               .args_doc = "A... B",
               .doc = "Measures the mean, RMS and largest (Hausdorff) distance between an original A and a "
                      "result B, in "
                      "model units, compares their colours and fields, and counts the faults of each. A may "
                      "be several files.\v"
                      "Examples:\n"
                      "  whittle compare scan.ply small.ply --image compare.png\n"
                      "  mpirun -n 16 whittle compare tiles/*.ply site.glb --json --heatmap error.ply"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_DATASETS,
    .least_inputs = 2,
    .operation = WHITTLE_OPERATION_COMPARE,
    .run = run,
};
