/* Which passes a run uses as the mesh nears the target. A target of 0 leaves the end to the error. */
#pragma once
#include "qem/field_rules.h"
#include <math.h>

/* Multiples of the target, tried on a scan and a generated body at 1 to 20%.
 *
 * Matching passes end here, and the result is fitted to this level. 6 gave up to 8% more mean error; 24 gave
 * up to 3% less, in about a fifth more time. */
#define FIT_LEVEL 12.0
/* Accurate passes begin here. 1.5 and 5 changed the error by under 2%, mostly for the worse. */
#define ACCURATE_LEVEL 2.5
/* The last round under a limit on cost aims here, and leaves the rest to the quota pass. 1.05 gave 1% more
 * error, and 1.3 the same. */
#define QUOTA_LEVEL 1.15
/* Where clusters have no borders to thin, this need only allow for the error of the round's trial. */
#define QUOTA_LEVEL_WITHOUT_BORDERS 1.05
/* That round's share of an error limit. With all of it, the quota pass could remove nothing. */
#define LAST_ROUND_ALLOWANCE 0.5

/* Whether a mesh is dense enough to be worth matching. */
static inline bool needs_matching(uint64_t triangles, uint64_t target)
{
    return (double)triangles > 1.5 * FIT_LEVEL * (double)target;
}

/* The faces that a matching round aims at. */
static inline double matching_aim(uint64_t triangles, uint64_t target)
{
    return fmax((double)triangles / 9, FIT_LEVEL * (double)target);
}

/* The errors of steps add up, so the early kinds of pass get only a part of the run's limit. It is small
 * under a limit on fields, where a cluster has one error and not one for each place. The last step of a run
 * without a target is free to use the rest, and need not measure how much it took. */
static inline qem_options kernel_at(qem_options kernel, qem_pass_kind pass_kind, uint64_t target)
{
    kernel.pass_kind = pass_kind;
    kernel.error_enough = kernel.error_limit * (pass_kind == QEM_ACCURATE && !target ? 1 : 0.03);
    if (pass_kind != QEM_ACCURATE)
        kernel.error_limit *= !limits_fields(kernel.fields) ? 0.4 : pass_kind == QEM_MATCHING ? 0.08 : 0.25;
    return kernel;
}

/* A run that the error limit stopped has no allowance left to move anything. */
static inline bool fit_is_wanted(const qem_options *kernel, uint64_t triangles, uint64_t target)
{
    return kernel->error_limit == 0 || triangles <= target;
}
