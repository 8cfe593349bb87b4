#include "app/levels.h"
#include "app/figures.h"
#include "app/values.h"
#include <whittle/hierarchy.h>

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
    return json_pack("{si sI sI sI sI sI sf s[fff] s[fff] so}", "levels", (int)info->level_count, "clusters",
                     (json_int_t)sum.clusters, "stored_triangles", (json_int_t)sum.triangles,
                     "root_triangles", (json_int_t)info->levels[info->level_count - 1].triangles, "pages",
                     (json_int_t)sum.pages, "bytes", (json_int_t)info->size, "grid", info->grid, "lower",
                     info->lower[0], info->lower[1], info->lower[2], "upper", info->upper[0], info->upper[1],
                     info->upper[2], "by_level", table);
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
    for (int axis = 0; axis < 3; axis++)
        printf("%c from %.10g to %.10g\n", "xyz"[axis], info -> lower[axis], info -> upper[axis]);
}

int levels_run(session *session, bool as_json)
{
    whittle_hierarchy *hierarchy = NULL;
    whittle_outcome outcome;
    const whittle_status status =
        whittle_hierarchy_verify(&session->job, session->files.inputs[0], &hierarchy, &outcome);
    json_t *figures = hierarchy ? hierarchy_json(whittle_cut_describe(hierarchy)) : NULL;
    const int exit_status = session_finish(session, status, &outcome, json_incref(figures));
    if (hierarchy && as_json)
        json_print(figures);
    else if (hierarchy)
        print_hierarchy(whittle_cut_describe(hierarchy));
    json_decref(figures);
    whittle_cut_close(hierarchy);
    return exit_status;
}
