#pragma once
#include "qem/collapse_log.h"

/* How a try under an error limit is held back. */
typedef struct try_limits {
    double tolerance; /* as for guard_open */
    /* Goes without the guard, by the quadrics' estimate alone, and ends as soon as that refuses more than a
     * few collapses. The passes then set this to false. */
    bool unguarded;
    const uint8_t *violations; /* for each vertex, as for guard_open; at LOCKING_VIOLATIONS it is locked */
    collapse_log earlier, log; /* the first is repeated, and the second filled */
    bool only_repeats;         /* and makes no new collapses */
} try_limits;

/* qem_simplify without its measuring. `limits` may be NULL. */
bool run_passes(mesh *cluster, const qem_options *options, try_limits *limits, arena *scratch);
