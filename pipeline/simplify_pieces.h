/* Simplifying a mesh that is already in the store. */
#pragma once
#include "pipeline/simplify_options.h"

/* Collective; agrees inside. Replaces `mesh` by its simplified form, while progress rises to `until`. Sets
 * the report's results and adds to its counts. The caller closes `mesh`, after a failure too. */
whittle_status simplify_pieces(piece_set *mesh, const simplify_goal *goal, double until,
                               whittle_simplify_report *report);
