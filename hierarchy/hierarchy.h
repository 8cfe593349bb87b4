/* Building the meshlet DAG, a round at a time. Building and writing are collective. */
#pragma once
#include "hierarchy/state.h"
#include "io/extras.h"
#include <whittle/hierarchy.h>

/* Makes all pages, going on from a checkpoint's rounds. It consumes `input`, and borrows `extras`. The caller
 * closes the builder, which must not move. */
whittle_status hierarchy_build(builder *builder, distributed_mesh *input, const extras *extras,
                               const whittle_files *files, const whittle_hierarchy_options *options);
/* After any failure too, and when it is all zeroes. */
void builder_close(builder *builder);

/* Consumes the pages. `extras` has the materials that the file is to hold. The output is whole or absent. */
whittle_status hierarchy_write(builder *builder, const char *path, const extras *extras,
                               whittle_hierarchy_report *report);

/* Local. What a rank needs to bake, beyond the usual, for an input that has `density` texels a face. */
double hierarchy_baking_bytes(double density, uint64_t triangles, whittle_image_format format);
