#include "app/figures.h"
#include "app/levels.h"
#include <string.h>
#include <whittle/hierarchy.h>

enum { KEY_JSON = FIRST_LONG_KEY };

static const struct argp_option options[] = {{"json", KEY_JSON, NULL, 0, "Print JSON", 0}, {0}};

static error_t parse(int key, __attribute__((unused)) char *text, struct argp_state *state)
{
    if (key != KEY_JSON)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

static json_t *mesh_json(const whittle_info_report *report)
{
    json_t *object = figures_json(&report->figures), *attributes = json_array();
    for (const whittle_attribute_info *at = report->attributes;
         at < report->attributes + report->attribute_count; at++)
        json_array_append_new(attributes, json_pack("{ss ss}", "name", at->name, "kind", at->kind));
    json_object_update_new(object,
                           json_pack("{ss so sI}", "positions", report->double_positions ? "double" : "float",
                                     "attributes", attributes, "materials", (json_int_t)report->materials));
    return object;
}

static void print_mesh(const whittle_info_report *report)
{
    const whittle_mesh_figures *figures = &report->figures;
    const int digits = report->double_positions ? 12 : 7;
    figures_print(figures, 1);
    printf("%-*s%*.7g\n", FIGURE_NAME_WIDTH, "diagonal", FIGURE_WIDTH, figures->diagonal);
    for (int axis = 0; axis < 3; axis++)
        printf("%-*c%*.*g to %.*g\n", FIGURE_NAME_WIDTH, "xyz"[axis], FIGURE_WIDTH, digits,
               figures -> lower[axis], digits, figures -> upper[axis]);
    printf("%-*s%*s\n", FIGURE_NAME_WIDTH, "positions", FIGURE_WIDTH,
           report->double_positions ? "double" : "float");
    printf("%-*s%*u\n", FIGURE_NAME_WIDTH, "materials", FIGURE_WIDTH, report->materials);
    printf("%-*s%*u\n", FIGURE_NAME_WIDTH, "attributes", FIGURE_WIDTH, report->attribute_count);
    for (const whittle_attribute_info *at = report->attributes;
         at < report->attributes + report->attribute_count; at++) {
        /* Names come from the file, and could hold a terminal's control codes. */
        printf("  %-*s", FIGURE_NAME_WIDTH - 2, at->kind);
        printf("%*s", strlen(at->name) < FIGURE_WIDTH ? FIGURE_WIDTH - (int)strlen(at->name) : 0, "");
        for (const char *letter = at->name; *letter; letter++)
            putchar((unsigned char)*letter < ' ' ? '?' : *letter);
        putchar('\n');
    }
}

static int run(session *session)
{
    bool as_json = false;
    session_parse(session, &as_json);
    if (session->files.input_count == 1 && whittle_is_hierarchy(session->files.inputs[0]))
        return levels_run(session, as_json);
    whittle_info_report report;
    const whittle_status status = whittle_info_files(&session->job, &session->files, &report);
    json_t *figures = mesh_json(&report);
    const int exit_status = session_finish(session, status, &report.outcome, json_incref(figures));
    if (status == WHITTLE_OK && as_json)
        json_print(figures);
    else if (status == WHITTLE_OK)
        print_mesh(&report);
    json_decref(figures);
    return exit_status;
}

const command info_command = {
    .name = "info",
    .summary = "Print a mesh's counts, size and faults",
    .parser = {.options = options,
               .parser = parse,
               .args_doc = "IN...",
               .doc = "Prints a mesh's counts, bounds, attributes, area, volume and faults. Several inputs "
                      "are one mesh. For a hierarchy, checks it and prints its levels.\v"
                      "Examples:\n"
                      "  whittle info scan.ply\n"
                      "  mpirun -n 16 whittle info tiles/*.obj --json"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_DATASETS,
    .least_inputs = 1,
    .operation = WHITTLE_OPERATION_INFO,
    .run = run,
};
