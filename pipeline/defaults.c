/* The defaults calls. That for simplifying is in simplify/goal.c, beside the checks of its options. */
#include <whittle/whittle.h>

#define DEFAULTS(type, function, ...)                                                                        \
    type function(void)                                                                                      \
    {                                                                                                        \
        return (type){.version = WHITTLE_INTERFACE_VERSION, __VA_ARGS__};                                    \
    }

DEFAULTS(whittle_job, whittle_job_defaults)
DEFAULTS(whittle_files, whittle_files_defaults)
DEFAULTS(whittle_mesh, whittle_mesh_defaults)
DEFAULTS(whittle_compare_options, whittle_compare_defaults)
DEFAULTS(whittle_generate_options, whittle_generate_defaults)
DEFAULTS(whittle_plan_options, whittle_plan_defaults)
DEFAULTS(whittle_hierarchy_options, whittle_hierarchy_defaults, .cluster_triangles = 128,
         .cluster_vertices = 128)
DEFAULTS(whittle_tiles_options, whittle_tiles_defaults, .tile_triangles = 20000)
DEFAULTS(whittle_cut_options, whittle_cut_file_defaults, .up = {0, 1, 0}, .field_of_view = 60, .height = 1080)
