/* A distributed mesh to the library's arrays. */
#pragma once
#include "io/extras.h"
#include "store/distributed_mesh.h"
#include <whittle/files.h>

/* Collective. Consumes the chunks, and gives each process its own as the first of the files' `output_meshes`.
 * The caller frees that after a failure too. */
whittle_status arrays_write(const whittle_files *files, distributed_mesh *mesh, const extras *extras);
