#ifndef WHITTLE_FILES_H
#define WHITTLE_FILES_H

#include "status.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WHITTLE_MAX_INPUT_FILES = 1000000 };

/* The files of one operation. Formats follow the extensions. All zeroes gives the defaults. */
typedef struct whittle_files {
    const char *const *inputs; /* together, one mesh: files, folders of them, or "@LIST" with a path a line */
    size_t input_count;
    const char *output;
    const char *points_dataset, *faces_dataset; /* in a foreign HDF5 input; NULL otherwise */
    bool recenter;                              /* move the mesh to the origin, and report the offset */
    uint64_t version, reserved[16];
} whittle_files;

WHITTLE_API whittle_files whittle_files_defaults(void);

#endif
