#include "qem/candidates.h"
#include "qem/attributes.h"

void list_all_edges(const patch *patch, candidates *candidates)
{
    const point_flags *flags = patch->flags;
    /* A locked point's values cannot be solved for, so with attributes nothing collapses onto one. */
    const unsigned barred = patch->attributes ? POINT_LOCKED : 0;
    edge *to = candidates->edges;
    const local_index *end = patch->corners + 3 * (size_t)patch->face_count;
    const edge *last = to + candidates->capacity - 3;
    for (const local_index *face = patch->corners; face < end && to <= last; face += 3) {
        const local_index corners[4] = {face[0], face[1], face[2], face[0]};
        const bool plain =
            !((flags[face[0]] | flags[face[1]] | flags[face[2]]) & (POINT_LOCKED | POINT_IRREGULAR));
        for (int side = 0; side < 3; side++) {
            const local_index a = corners[side], b = corners[side + 1];
            *to = (edge){a, b};
            /* A regular edge comes once in each direction; between irregular points, perhaps only in one. */
            const unsigned both = plain ? 0 : (flags[a] & flags[b]) | ((flags[a] | flags[b]) & barred);
            to += ((a < b) | ((both & POINT_IRREGULAR) != 0)) & !(both & POINT_LOCKED);
        }
    }
    candidates->count = (uint32_t)(to - candidates->edges);
}

static uint8_t exponent_of(float value)
{
    return (uint8_t)((attribute_word){.real = value}.label >> 23);
}

/* To within a factor of two. Finer steps gain under 0.5% of the error on seven scans. */
static void sort_by_sag(const flattest_edges *flattest, uint32_t count, edge *sorted)
{
    uint32_t starts[UINT8_MAX + 2] = {0};
    for (uint32_t i = 0; i < count; i++)
        starts[exponent_of(flattest->sags[i]) + 1]++;
    for (int i = 0; i < UINT8_MAX; i++)
        starts[i + 1] += starts[i];
    for (uint32_t i = 0; i < count; i++)
        sorted[starts[exponent_of(flattest->sags[i])]++] = flattest->edges[i];
}

/* The flattest go first, or a sliver's short edge would often lose an end to a long one. On seven scans that
 * takes 2.5% off the error, and spares many tests for folds. */
void match_edges(const patch *patch, const flattest_edges *flattest, candidates *candidates, uint8_t *taken)
{
    sort_by_sag(flattest, patch->face_count, candidates->edges);
    for (local_index point = 0, count = patch->point_count; point < count; point++)
        taken[point] = patch->flags[point] & POINT_LOCKED;
    edge *to = candidates->edges;
    for (const edge *from = to, *end = to + patch->face_count; from < end; from++) {
        const edge edge = *from;
        const uint8_t a = taken[edge.a], b = taken[edge.b], free = (a | b) ^ 1;
        taken[edge.a] = a | free;
        taken[edge.b] = b | free;
        *to = edge;
        to += free;
    }
    candidates->count = (uint32_t)(to - candidates->edges);
}

void put_seams_last(const patch *patch, candidates *candidates)
{
    bool has_seams = false;
    for (const channel *at = patch->attributes->channels; at < patch->attributes->channels_end; at++)
        has_seams |= at->seamed;
    if (!has_seams)
        return;
    edge *edges = candidates->edges, *seams = (edge *)candidates->places; /* which are not filled in yet */
    size_t plain_count = 0, seam_count = 0;
    for (size_t i = 0, count = candidates->count; i < count; i++) {
        const edge edge = edges[i];
        const bool seam = (patch->flags[edge.a] | patch->flags[edge.b]) & POINT_SEAM;
        edges[plain_count] = seams[seam_count] = edge;
        plain_count += !seam;
        seam_count += seam;
    }
    memcpy(edges + plain_count, seams, seam_count * sizeof *seams);
}

uint32_t filter_candidates(const candidates *candidates, cost_level limit, uint32_t *order)
{
    uint32_t count = 0;
    for (uint32_t i = 0, end = candidates->count; i < end; i++) {
        order[count] = i;
        count += candidates->levels[i] < limit;
    }
    return count;
}

/* A bucket sort stands in for the priority queue. */
uint32_t sort_candidates(const candidates *candidates, cost_level limit, uint32_t wanted, uint32_t *order)
{
    enum { BUCKETS = 512 }; /* chosen */
    const cost_level *levels = candidates->levels;
    const uint32_t count = candidates->count;
    cost_level lowest = limit, highest = 0;
    for (uint32_t i = 0; i < count; i++) {
        const cost_level level = levels[i] < limit ? levels[i] : 0;
        lowest = levels[i] < lowest ? levels[i] : lowest;
        highest = level > highest ? level : highest;
    }
    int shift = 1;
    while ((highest - lowest) >> shift >= BUCKETS)
        shift++;
    uint32_t start[BUCKETS + 2] = {0};
    uint32_t *cheap = order + count;
    if (limit < NO_COST_LIMIT) /* most are above it, and would wait for one counter */
        for (uint32_t i = 0, below = filter_candidates(candidates, limit, cheap); i < below; i++)
            start[((levels[cheap[i]] - lowest) >> shift) + 1]++;
    else
        for (uint32_t i = 0; i < count; i++)
            start[levels[i] < limit ? ((levels[i] - lowest) >> shift) + 1 : BUCKETS + 1]++;
    int end = 0;
    for (; end < BUCKETS && start[end] < wanted; end++)
        start[end + 1] += start[end];
    const cost_level cut = lowest + (end << shift) < limit ? lowest + (end << shift) : limit;
    const uint32_t cheap_count = filter_candidates(candidates, cut, cheap);
    for (uint32_t i = 0; i < cheap_count; i++)
        order[start[(levels[cheap[i]] - lowest) >> shift]++] = cheap[i];
    return cheap_count;
}
