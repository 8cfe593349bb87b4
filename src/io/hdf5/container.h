/* HDF5 files as containers of plain arrays, for meshes and hierarchies.
 *
 * One rank lets the library lay out contiguous datasets, and then all ranks write their shares with
 * write_range. MPI-IO is left out on purpose: it hides a full disk, hangs when one rank fails, and makes
 * the bytes depend on the number of ranks. */
#pragma once
#include "mesh/layout.h"
#include "store/progress.h"
#include <jansson.h>

/* The root's "format" attribute. Its "version" is an integer. */
#define H5_MESH_FORMAT "whittle mesh"
#define H5_HIERARCHY_FORMAT "whittle hierarchy"
/* Where a mesh's fields and labels of faces are. */
#define H5_FACE_GROUP "/face_fields/"

/* The types of layout.h, and two more for indices. */
enum { H5_INT64 = SCALAR_FLOAT64 + 1, H5_UINT64 };

#define H5_SCATTERED UINT64_MAX

typedef struct h5_array {
    const char *name; /* borrowed; its path in the file */
    int type;         /* a scalar_type, H5_INT64 or H5_UINT64 */
    uint64_t rows;
    uint64_t columns; /* 0 for one dimension */
    uint64_t offset;  /* of its little-endian bytes in the file; H5_SCATTERED if only h5_read gets at them */
    int64_t id;       /* set by h5_find, for h5_read */
} h5_array;

size_t h5_type_size(int type);
uint64_t h5_array_size(const h5_array *array); /* in bytes */

/* Collective. `path` is the temporary file, which may be open; messages name `shown`. Attributes are a JSON
 * object of strings and integers. */

/* Makes `path` an HDF5 file with these root attributes and arrays, reserves its disk space, and sets each
 * array's offset. The file's bytes depend on the arguments alone. */
whittle_status h5_lay_out(task *task, const char *path, const char *shown, const json_t *attributes,
                          h5_array *arrays, size_t count);
/* Adds what is known only once the arrays are written: {"path of an object": {its attributes}, ...}. */
whittle_status h5_annotate(task *task, const char *path, const char *shown, const json_t *objects);

/* Reading needs no task. Failures are recorded in `error`, and name `shown`. */
typedef struct h5_file {
    int64_t id; /* the library's; 0 when closed */
    const char *shown;
    error_info *error;
} h5_file;

bool h5_open(h5_file *file, const char *path, const char *shown, error_info *error);
void h5_close(h5_file *file); /* also after a failure, and twice */

/* The attribute `name` of `object`, which is "/" for the root; `absent` unless that is one number. */
uint64_t h5_integer(h5_file *file, const char *object, const char *name, uint64_t absent);
bool h5_has_format(h5_file *file, const char *format);
bool h5_has(h5_file *file, const char *name);
/* A new array with the path of every dataset, from the root and in order of name. */
json_t *h5_datasets(h5_file *file);
/* Describes a dataset of numbers in one or two dimensions, and checks that the file holds all of it. */
bool h5_find(h5_file *file, const char *name, h5_array *array);
/* Reads rows of any dataset through the library, converted to `type`. */
bool h5_read(h5_file *file, const h5_array *array, uint64_t first, uint64_t count, int type, void *to);
