/* A distributed mesh to a file. Everything here is collective. */
#pragma once
#include "io/formats.h"
#include "merge/quantize.h"
#include <whittle/files.h>

/* Local. Refuses an output that has no known format, or cannot honour the writing options. */
whittle_status io_check_options(task *task, const whittle_files *files);

/* The same, before any work, and also for an output that cannot be created, or is also an input. */
whittle_status io_check_output(task *task, const whittle_files *files);

/* Refuses an output whose format could not hold `mesh` once reduced to about `triangles`. */
whittle_status io_check_fit(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles);

/* Writes the chunks in order, stitched by vertex id, and may consume them. `extras` may be NULL.
 * The output is whole or absent. */
whittle_status io_write(task *task, const char *path, distributed_mesh *mesh, const extras *extras);

static inline bool is_gltf_codec(whittle_compression compression)
{
    return compression == WHITTLE_COMPRESSION_MESHOPT || compression == WHITTLE_COMPRESSION_DRACO;
}

/* Makes or drops normals, as `files` asks. */
void choose_normals(const whittle_files *files, distributed_mesh *mesh, const extras *extras);

/* The part of an error limit that is kept for rounding. */
static inline double rounding_share(const whittle_files *files)
{
    return is_gltf_codec(files->compression) ? 1.0 / 16 : 0;
}

/* io_write for `files->output`, with writing options that io_check_output has accepted. A glTF output's faces
 * are ordered for drawing. `rounding` is NULL where no error is stated. */
whittle_status io_publish(task *task, const whittle_files *files, distributed_mesh *mesh,
                          const extras *extras, rounding *rounding);

/* io_publish if `files` has a writing option. Otherwise io_write, since a plain conversion keeps the faces'
 * order. */
whittle_status io_convert(task *task, const whittle_files *files, distributed_mesh *mesh,
                          const extras *extras);
