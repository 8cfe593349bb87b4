/* The library's arrays to chunks and back. Both calls are collective. */
#pragma once
#include "load/load.h"
#include <whittle/mesh.h>

/* As io_read, but where `block` is not NULL, each rank's block takes the place of the input files. */
whittle_status files_or_arrays_read(task *task, const whittle_files *files, const whittle_mesh *block,
                                    distributed_mesh *mesh, extras *extras);

/* Consumes this rank's chunks, which came from `block`, and gives them as arrays of the same kinds.
 * `result` is empty after a failure. */
whittle_status arrays_write(task *task, const whittle_mesh *block, distributed_mesh *mesh,
                            whittle_mesh *result);
