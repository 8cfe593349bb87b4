/* The table of formats. A format's functions are collective: every rank calls them, even after a local
 * failure, which they record in the task's error. The caller agrees afterwards. */
#pragma once
#include "io/extras.h"
#include "store/distributed_mesh.h"

struct source; /* io/source.h */
struct output; /* io/output.h */

/* Gives this rank's share of one file to the loader. */
typedef void format_reader(task *task, struct source *source);
/* Fills an open output, and may consume the chunks. `extras` is never NULL. */
typedef void format_writer(task *task, struct output *output, distributed_mesh *mesh, const extras *extras);
/* Fails if the format could not hold `mesh` once reduced to about `triangles`. It also runs before writing.
 */
typedef void format_check(task *task, const char *path, const distributed_mesh *mesh, uint64_t triangles);
/* About how many bytes such a mesh takes, without its images. */
typedef double format_sizer(const layout *layout, double vertices, double triangles);

typedef struct format {
    const char *extension; /* in lower case, with its dot */
    format_reader *read;
    format_writer *write;    /* NULL where the format is only read */
    format_check *check_fit; /* NULL where anything fits */
    format_sizer *size;      /* NULL where the format is only read */
} format;

/* By extension, in any case; an input may end in ".gz" as well. NULL, with the error set, if unknown. */
const format *format_of_input(const char *path, error_info *error);
const format *format_of_output(const char *path, error_info *error);

bool path_has_extension(const char *path, const char *extension);
