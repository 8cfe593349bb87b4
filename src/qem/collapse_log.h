/* The collapses of one try under an error limit. The next try repeats them, except where its guard is
 * stricter, so a face over the limit changes only its neighbourhood. Choosing anew would change every face,
 * and put others over the limit. */
#pragma once
#include "qem/costs.h"

typedef struct logged_collapse {
    float4 place;
    edge sources; /* its ends, as vertices of the mesh */
    uint32_t pass;
    bool is_remeshing; /* a move if the ends are equal, else a flip */
} logged_collapse;

typedef struct collapse_log {
    logged_collapse *items; /* with room for a collapse of each vertex, and `spare` more steps */
    uint32_t count, pass, spare;
    /* If not NULL, a flag for each vertex of the mesh. No collapse is repeated at or beside such a point, and
     * its ends are then flagged too. So those that are repeated make the faces that they made before. */
    bool *is_changed;
    uint32_t unguarded; /* the first so many went without the guard */
} collapse_log;

static inline void log_collapse(collapse_log *log, const patch *patch, edge edge, float4 place)
{
    log->items[log->count++] =
        (logged_collapse){place, {patch->sources[edge.a], patch->sources[edge.b]}, log->pass, false};
}

static inline void log_remeshing(collapse_log *log, const patch *patch, edge edge, float4 place)
{
    log_collapse(log, patch, edge, place);
    log->items[log->count - 1].is_remeshing = true;
    log->spare--;
}

/* Gives the item after the pass that starts at `first`. `points` has an item for each vertex of the mesh, and
 * those of the pass's sources get their points, or NO_INDEX. */
uint32_t find_logged_points(const collapse_log *log, uint32_t first, const patch *patch, local_index *points);

/* Makes candidates, in `order`, of the pass that starts at item `first`, and gives the item after it.
 * `points` is scratch, with an item for each vertex of the mesh. */
uint32_t list_logged_pass(const collapse_log *log, uint32_t first, const patch *patch, local_index *points,
                          candidates *candidates, uint32_t *order);
