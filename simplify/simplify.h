/* Simplifying a mesh that is already in the store. */
#pragma once
#include "checkpoint/checkpoint.h"
#include "simplify/goal.h"

/* How far one level of a chain had come when it was last saved. Starts as all zeroes. */
typedef struct saved_level {
    bool is_saved, has_dense;
    uint32_t stage;
    uint64_t target;
    saved_step mesh, dense; /* of number 0 for the input, which a resumed run reads again */
    whittle_simplify_report report;
    saved_step images;   /* that were baked for it, once a later level has been saved */
    saved_step searched; /* for its crossings, if that waited for the first round */
} saved_level;

/* Collective. Replaces `mesh` by its simplified form, while progress rises to `until`. Sets
 * the report's results and adds to its counts. The caller closes `mesh`, after a failure too.
 *
 * `saved` is the checkpoint's state, with an item for each level. The run goes on from its own item. */
whittle_status simplify_mesh(distributed_mesh *mesh, const simplify_goal *goal, double until,
                             saved_level *saved, size_t level_count, whittle_simplify_report *report);
