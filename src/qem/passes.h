#pragma once
#include "qem/collapse_log.h"

/* How a try under an error limit is held back. */
typedef struct restraint {
    double tolerance; /* as for guard_open */
    /* Goes without the guard, by the quadrics' estimate alone, and ends as soon as that refuses more than a
     * few collapses. The passes then set this to false. */
    bool hopeful;
    const uint8_t *strikes;    /* for each vertex, as for guard_open; at HOLDING_STRIKES it is locked */
    collapse_log earlier, log; /* the first is repeated, and the second filled */
    bool only_repeats;         /* and makes no new collapses */
} restraint;

/* qem_simplify without its measuring. `restraint` may be NULL. */
bool run_passes(mesh *cluster, const qem_options *options, restraint *restraint, arena *scratch);
