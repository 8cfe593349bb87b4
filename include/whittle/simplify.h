#ifndef WHITTLE_SIMPLIFY_H
#define WHITTLE_SIMPLIFY_H

#include "files.h"
#include "job.h"

/* The first limit that is met stops the run. At least one must be set. */
typedef struct whittle_simplify_options {
    uint64_t target_triangles; /* over all ranks; 0 for none */
    double target_ratio;       /* of the input's triangles, up to 1; 0 for none */
} whittle_simplify_options;

typedef struct whittle_simplify_report {
    whittle_outcome outcome;
    uint64_t input_triangles, target_triangles, output_triangles;
    uint64_t clusters; /* in the first round */
    uint32_t rounds;
    const char *obstacle; /* static text on what kept the result above the target; NULL if nothing did */
} whittle_simplify_report;

WHITTLE_API whittle_simplify_options whittle_simplify_defaults(void);

/* Simplifies the one mesh that `files` reads, and writes it.
 *
 * Collective: all ranks pass equal arguments and get the same status and report. Running out of legal
 * collapses is a success. No pointer is kept. A failure leaves an older output untouched. */
WHITTLE_API whittle_status whittle_simplify_files(const whittle_job *job, const whittle_files *files,
                                                  const whittle_simplify_options *options,
                                                  whittle_simplify_report *report);

#endif
