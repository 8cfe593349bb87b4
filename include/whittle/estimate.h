/* What a job would need, for sizing it before it runs. */
#ifndef WHITTLE_ESTIMATE_H
#define WHITTLE_ESTIMATE_H

#include "files.h"
#include "job.h"

/* Sizes are in bytes. Comparing takes half as much scratch again as is given for an orderly file.
 * Baking takes more too, which whittle_plan_files allows for. */
typedef struct whittle_estimate {
    uint64_t triangles;
    int ranks;
    uint64_t budget;          /* over all ranks: the job's, or the default */
    uint64_t least_memory;    /* over all ranks; enough for any operation and target */
    uint64_t memory_per_rank; /* the part of least_memory that each further rank adds */
    uint64_t ample_memory;    /* with this much, an orderly file needs no scratch */
    uint64_t scratch;         /* over all ranks, under the budget, for an orderly file */
    uint64_t most_scratch;    /* the same for a file in random order */
    uint64_t reserved[16];
} whittle_estimate;

/* Collective. Reads as little as the formats allow: a header where there is one. `outcome` may be NULL. */
WHITTLE_API whittle_status whittle_estimate_files(const whittle_job *job, const whittle_files *files,
                                                  whittle_estimate *estimate, whittle_outcome *outcome);

#endif
