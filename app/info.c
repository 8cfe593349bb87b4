#include "app/figures.h"
#include "app/session.h"
#include "app/values.h"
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

static whittle_cut_level sum_levels(const whittle_cut_info *info)
{
    whittle_cut_level sum = {0};
    for (const whittle_cut_level *level = info->levels; level < info->levels + info->level_count; level++) {
        sum.clusters += level->clusters;
        sum.triangles += level->triangles;
        sum.bytes += level->bytes;
        sum.pages += level->pages;
    }
    return sum;
}

static json_t *hierarchy_json(const whittle_cut_info *info)
{
    json_t *table = json_array();
    for (const whittle_cut_level *level = info->levels; level < info->levels + info->level_count; level++)
        json_array_append_new(table, json_pack("{sI sI sI sI so}", "clusters", (json_int_t)level->clusters,
                                               "triangles", (json_int_t)level->triangles, "pages",
                                               (json_int_t)level->pages, "bytes", (json_int_t)level->bytes,
                                               "error", json_figure(level->error)));
    const whittle_cut_level sum = sum_levels(info);
    return json_pack("{si sI sI sI sI sI sf s[fff] s[fff] so si si sI}", "levels", (int)info->level_count,
                     "clusters", (json_int_t)sum.clusters, "stored_triangles", (json_int_t)sum.triangles,
                     "root_triangles", (json_int_t)info->levels[info->level_count - 1].triangles, "pages",
                     (json_int_t)sum.pages, "bytes", (json_int_t)info->size, "grid", info->grid, "lower",
                     info->lower[0], info->lower[1], info->lower[2], "upper", info->upper[0], info->upper[1],
                     info->upper[2], "by_level", table, "format_version", (int)info->format_version,
                     "baked_maps", (int)info->map_count, "baked_texels",
                     (json_int_t)info->atlas_texels * info->map_count);
}

static void print_counts(const whittle_cut_level *level)
{
    printf("%16s%13s%11s%12s", show_count(level->triangles).text, show_count(level->clusters).text,
           show_count(level->pages).text, show_size(level->bytes).text);
}

static void print_hierarchy(const whittle_cut_info *info)
{
    printf("%5s%16s%13s%11s%12s%12s\n", "level", "triangles", "clusters", "pages", "size", "error");
    for (uint32_t level = 0; level < info->level_count; level++) {
        printf("%5u", level);
        print_counts(&info->levels[level]);
        printf("%12.3g\n", info->levels[level].error);
    }
    const whittle_cut_level sum = sum_levels(info);
    printf("%5s", "all");
    print_counts(&sum);
    printf("\n\ngrid %g; clusters of up to %u triangles and %u vertices; attributes: %u; images: %u\n",
           info->grid, info->max_triangles, info->max_vertices, info->attribute_count,
           info->asset_count - !!info->asset_count);
    if (info->map_count)
        printf("atlases of %s texels in all; maps: %u\n", show_count(info->atlas_texels).text,
               info->map_count);
    for (int axis = 0; axis < 3; axis++)
        printf("%c from %.10g to %.10g\n", "xyz"[axis], info -> lower[axis], info -> upper[axis]);
}

static int describe_hierarchy(session *session)
{
    whittle_hierarchy *hierarchy;
    whittle_outcome outcome;
    const whittle_status status =
        whittle_hierarchy_verify(&session->job, session->files.inputs[0], &hierarchy, &outcome);
    const whittle_cut_info *info = hierarchy ? whittle_cut_describe(hierarchy) : NULL;
    const int exit_status = session_finish(session, status, &outcome, info ? hierarchy_json(info) : NULL);
    if (info && !session->prints_json)
        print_hierarchy(info);
    whittle_cut_close(hierarchy);
    return exit_status;
}

static int run(session *session)
{
    session_parse(session, &session->prints_json);
    if (session->files.input_count == 1 && whittle_is_hierarchy(session->files.inputs[0]))
        return describe_hierarchy(session);
    whittle_info_report report;
    const whittle_status status = whittle_info_files(&session->job, &session->files, &report);
    const int exit_status = session_finish(session, status, &report.outcome, mesh_json(&report));
    if (status == WHITTLE_OK && !session->prints_json)
        print_mesh(&report);
    return exit_status;
}

const command info_command = {
    .name = "info",
    .summary = "Print a mesh's counts, size and validity",
    .parser = {.options = options,
               .parser = parse,
               .args_doc = "IN...",
               .doc = "Prints a mesh's counts, bounds, attributes, area, volume and validity. Several inputs "
                      "are one mesh. For a hierarchy, checks it and prints its levels.\v"
                      "Examples:\n"
                      "  whittle info scan.ply\n"
                      "  mpirun -n 16 whittle info tiles/*.obj --json"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_DATASETS,
    .least_inputs = 1,
    .operation = WHITTLE_OPERATION_INFO,
    .run = run,
};
