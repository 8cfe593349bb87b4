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

static bool is_beside_change(const collapse_log *log, const patch *patch, local_index point)
{
    bool found = log->is_changed[patch->sources[point]];
    for (const spoke *face = fan_of(patch, point); face < fan_of(patch, point + 1); face++)
        found |=
            log->is_changed[patch->sources[face->next]] | log->is_changed[patch->sources[face->previous]];
    return found;
}

uint32_t list_logged_pass(const collapse_log *log, uint32_t first, const patch *patch, local_index *points,
                          candidates *candidates, uint32_t *order)
{
    const uint32_t end = find_logged_points(log, first, patch, points);
    candidates->count = 0;
    for (const logged_collapse *at = log->items + first; at < log->items + end; at++) {
        const edge edge = {points[at->sources.a], points[at->sources.b]};
        if (log->is_changed &&
            (edge.a == NO_INDEX || edge.b == NO_INDEX || is_beside_change(log, patch, edge.a) ||
             is_beside_change(log, patch, edge.b))) {
            log->is_changed[at->sources.a] = log->is_changed[at->sources.b] = true;
            continue;
        }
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
