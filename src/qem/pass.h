/* One pass: quadrics, costs, order, collapses, compaction, and changes of topology. */
#pragma once
#include "qem/kernel.h"

typedef struct pass_result {
    float gain;     /* the share of the faces that went, or are about to */
    bool deferred;  /* some steps will be ranked anew */
    bool is_sparse; /* under half of the edges that it could walk were below the limit */
} pass_result;

/* Whether passes leave out their costliest edges, until this many in a row have removed nothing. */
enum { SPARING_IDLE_PASSES = 2 };

static inline bool spares_shape(const qem_options *options)
{
    return options->ignores_distance || (options->max_edge > 0 && options->error_limit == 0);
}

pass_result matching_pass(kernel *kernel);

/* A retry looks at every edge again, at any cost, since a refusal can depend on faces beyond the edge's own.
 */
pass_result ranked_pass(kernel *kernel, bool retry);

/* Makes those collapses of an earlier try that still pass the tests. */
void repeat_passes(kernel *kernel, const collapse_log *log);
