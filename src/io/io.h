/* Mesh files to pieces and back. Everything here is collective and agrees inside. */
#pragma once
#include "io/formats.h"
#include "team/budget.h"
#include <whittle/files.h>

/* Opens `mesh` and fills it from all the inputs; the caller closes it and `extras`, after a failure too.
 *
 * Vertices on open edges are welded by position. Faces that name one point twice, and vertices that no
 * face uses, are dropped. A piece's order is the number of its first face, and its vertices are in order
 * of first use. Faces that come in random order may be regrouped, and are then numbered after the others. */
whittle_status io_read(team *team, const whittle_files *files, piece_set *mesh, extras *extras);

/* The same, with all faces in the files' order. */
whittle_status io_read_in_order(team *team, const whittle_files *files, piece_set *mesh, extras *extras);

/* Likewise, from a reader that needs no file, such as one of arrays in memory. Messages call it `name`. */
whittle_status io_read_from(team *team, const char *name, format_reader *reader, void *context,
                            piece_set *mesh, extras *extras);

/* Reads only as far as it takes to tell the inputs' size. */
whittle_status io_size(team *team, const whittle_files *files, mesh_size *size);

/* Refuses, before any work, an output that has no known format, cannot be created, or is also an input. */
whittle_status io_check_output(team *team, const whittle_files *files);

/* Refuses an output whose format could not hold `mesh` once reduced to about `triangles`. */
whittle_status io_check_fit(team *team, const char *path, const piece_set *mesh, uint64_t triangles);

/* Writes the pieces in order, stitched by vertex id, and may consume them. `extras` may be NULL.
 * The output is whole or absent. */
whittle_status io_write(team *team, const char *path, piece_set *mesh, const extras *extras);
