/* A format's functions are collective, and record a failure in the task's error. */
#pragma once
#include "io/extras.h"
#include "io/stitched.h"

struct source; /* io/source.h */
struct output; /* io/output.h */

/* Gives this rank's share of one file to the loader, which frees what it takes from the scratch arena. */
typedef void format_reader(task *task, struct source *source);
/* Fills an open output, and may consume the chunks. `extras` is never NULL. */
typedef void format_writer(task *task, struct output *output, const stitched_mesh *mesh,
                           const extras *extras);
/* Fails if the format could not hold `mesh` once reduced to about `triangles`. It also runs before writing.
 */
typedef void format_check(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles);
/* About how many bytes such a mesh takes, without its images. */
typedef double format_sizer(const layout *layout, double vertices, double triangles);

/* The attributes that it stores with its vertices, as a KIND_BIT for each: a point is repeated only where
 * these differ. Labels of faces never count. */
typedef unsigned format_vertex_kinds(const layout *layout, const extras *extras);
