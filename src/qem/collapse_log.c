#include "qem/collapse_log.h"
#include "qem/attributes.h"

uint32_t find_logged_points(const collapse_log *log, uint32_t first, const patch *patch, local_index *points)
{
    uint32_t end = first;
    for (; end < log->count && log->items[end].pass == log->items[first].pass; end++)
        points[log->items[end].sources.a] = points[log->items[end].sources.b] = NO_INDEX;
    for (local_index point = 0; point < patch->point_count; point++)
        points[patch->sources[point]] = point;
    return end;
}

uint32_t list_logged_pass(const collapse_log *log, uint32_t first, const patch *patch, local_index *points,
                          candidates *candidates, uint32_t *order)
{
    const uint32_t end = find_logged_points(log, first, patch, points);
    candidates->count = 0;
    for (const logged_collapse *at = log->items + first; at < log->items + end; at++) {
        const edge edge = {points[at->sources.a], points[at->sources.b]};
        /* A point may have been locked since, and then it must not move. */
        if (edge.a == NO_INDEX || edge.b == NO_INDEX || patch->flags[edge.b] & POINT_LOCKED ||
            (patch->flags[edge.a] & POINT_LOCKED &&
             (patch->attributes || float4_square(named(patch->points[edge.a], 0) - named(at->place, 0)) > 0)))
            continue;
        const uint32_t i = order[candidates->count] = candidates->count;
        candidates->count++;
        candidates->edges[i] = edge;
        candidates->places[i] = at->place;
        candidates->levels[i] = cost_to_level(patch, at->place[3]);
    }
    return end;
}
