/* A distributed mesh to a file. Everything here is collective. */
#pragma once
#include "io/formats.h"
#include <whittle/files.h>

/* Refuses, before any work, an output that has no known format, cannot be created, or is also an input. */
whittle_status io_check_output(task *task, const whittle_files *files);

/* Refuses an output whose format could not hold `mesh` once reduced to about `triangles`. */
whittle_status io_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles);

/* Writes the chunks in order, stitched by vertex id, and may consume them. `extras` may be NULL.
 * The output is whole or absent. */
whittle_status io_write(task *task, const char *path, distributed_mesh *mesh, const extras *extras);

/* The same for `files->output`, with the writing options of `files`, which io_check_output has accepted. */
whittle_status io_publish(task *task, const whittle_files *files, distributed_mesh *mesh,
                          const extras *extras);
