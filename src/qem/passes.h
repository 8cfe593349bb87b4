#pragma once
#include "qem/qem.h"

/* How a try under an error limit is held back. */
typedef struct restraint {
    double leeway; /* as for guard_open */
    /* Goes without the guard, by the quadrics' estimate alone, and ends as soon as that refuses more than a
     * few collapses. The passes then set this to false. */
    bool hopeful;
    const bool *held; /* for each vertex, whether it is locked for this try */
} restraint;

/* qem_simplify without its measuring. `restraint` may be NULL. */
bool run_passes(mesh *cluster, const qem_options *options, restraint *restraint, arena *scratch);
