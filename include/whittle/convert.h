#ifndef WHITTLE_CONVERT_H
#define WHITTLE_CONVERT_H

#include "files.h"
#include "job.h"
#include "mesh.h"

typedef struct whittle_convert_report {
    whittle_outcome outcome;
    uint64_t triangles;
    uint64_t reserved[16];
} whittle_convert_report;

/* Reads the one mesh that `files` names, and writes it in the output's format.
 * Collective. A failure leaves an older output untouched. */
WHITTLE_API whittle_status whittle_convert_files(const whittle_job *job, const whittle_files *files,
                                                 whittle_convert_report *report);

/* The same from arrays: writes the one mesh that all ranks' blocks make. */
WHITTLE_API whittle_status whittle_save_mesh(const whittle_job *job, const whittle_mesh *block,
                                             const char *output, whittle_convert_report *report);

#endif
