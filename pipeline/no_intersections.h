/* What a run needs around its stages to promise that faces cross only where the input's did. */
#pragma once
#include "merge/quantize.h"
#include "partition/crossings.h"
#include <whittle/simplify.h>

/* Starts as all zeroes. */
typedef struct crossing_promise {
    const whittle_files *files;
    crossings sites; /* the input's */
    double grid;     /* if not 0, the output holds only multiples of it exactly */
    bool has_rounded;
} crossing_promise;

/* Local. Refuses the combinations in which the promise cannot be kept, and gives the checkpoint's `hash` with
 * all that it adds to the result. */
uint64_t promise_check_options(task *task, const whittle_files *files, const whittle_simplify_options *levels,
                               size_t count, uint64_t hash);

/* Collective. Gives the input the positions that the output would hold, so that all later tests are of those.
 * Finds its crossings first, unless that can be left to the run of its one level. */
whittle_status promise_open(crossing_promise *promise, const whittle_files *files, size_t levels,
                            distributed_mesh *input);
void promise_close(crossing_promise *promise);

/* Collective. Fails unless the result keeps the promise, and lets `rounding` choose only grids that do. */
whittle_status promise_verify(crossing_promise *promise, distributed_mesh *result, const char *output,
                              rounding *rounding);
