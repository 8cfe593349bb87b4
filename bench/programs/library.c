/* One of the library's calls on arrays, in one process. Usage: FUNCTION IN.ply [RATIO]
 * It prints the call's wall and processor seconds. */
#include "arrays.h"
#include "comm/clock.h"
#include <whittle/whittle.h>

static whittle_status simplify(const whittle_mesh *mesh, double ratio, whittle_outcome *outcome)
{
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_ratio = ratio;
    whittle_mesh result;
    whittle_simplify_report report;
    const whittle_status status = whittle_simplify_mesh(NULL, mesh, &options, &result, &report);
    whittle_mesh_free(&result);
    *outcome = report.outcome;
    return status;
}

static whittle_status build_hierarchy(const whittle_mesh *mesh, whittle_outcome *outcome)
{
    const whittle_hierarchy_options options = whittle_hierarchy_defaults();
    whittle_hierarchy_report report;
    const whittle_status status = whittle_hierarchy_mesh(NULL, mesh, "out.h5", &options, &report);
    *outcome = report.outcome;
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    arrays loaded = arrays_load(argv[2]);
    const whittle_mesh mesh = {loaded.vertex_count, loaded.triangle_count, .positions = loaded.positions,
                               .indices = loaded.indices};
    whittle_outcome outcome;
    const double began = wall_seconds();
    const clock_t used = clock();
    const whittle_status status = strcmp(argv[1], "whittle_simplify_mesh") == 0
                                      ? simplify(&mesh, argc > 3 ? strtod(argv[3], NULL) : 0.01, &outcome)
                                      : build_hierarchy(&mesh, &outcome);
    printf("%f %f\n", wall_seconds() - began, (double)(clock() - used) / CLOCKS_PER_SEC);
    arrays_free(&loaded);
    if (status != WHITTLE_OK)
        fprintf(stderr, "%s\n", outcome.message);
    return status != WHITTLE_OK;
}
