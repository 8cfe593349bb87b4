/* The library's arrays to chunks and back. Both calls are collective. */
#pragma once
#include "io/source.h"
#include "store/distributed_mesh.h"

/* Takes the place of a path. No format has such an extension, so no file is ever made of it. */
#define ARRAYS_NAME "the mesh in memory"

/* The format_reader of the files' `input_mesh`. */
void arrays_read(task *task, source *source);

/* Consumes the chunks, and gives this process's share as the first of the files' `output_meshes`. The
 * caller frees that after a failure too. */
whittle_status arrays_write(const whittle_files *files, distributed_mesh *mesh, const extras *extras);
