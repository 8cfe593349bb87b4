/* The library's arrays to pieces and back. Both calls are collective and agree inside. */
#pragma once
#include "io/io.h"
#include <whittle/mesh.h>

/* As io_read, but where `block` is not NULL, each rank's block takes the place of the input files. */
whittle_status files_or_arrays_read(team *team, const whittle_files *files, const whittle_mesh *block,
                                    piece_set *mesh, extras *extras);

/* Consumes this rank's pieces, which came from `block`, and gives them as arrays of the same kinds.
 * `result` is empty after a failure. */
whittle_status arrays_write(team *team, const whittle_mesh *block, piece_set *mesh, whittle_mesh *result);
