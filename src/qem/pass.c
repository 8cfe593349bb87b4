#include "qem/pass.h"
#include "mesh/sort.h"
#include "qem/candidates.h"
#include "qem/collapse.h"
#include "qem/kernel.h"
#include "qem/patch.h"
#include "qem/remesh.h"

/* Shares of the edges that a pass walks, cheapest first. On four scans the error stays within 0.4% with a
 * matching share of 1, a fast one of 0.3 or 0.9, or an accurate one of 0.1 or 0.4. Under --error 0.1%, a
 * guarded share of 0.2 or 0.8 left up to 1% more triangles of the bunny and the gargoyle. */
static const float MATCHING_SHARE = 0.875f, FAST_SHARE = 0.6f, ACCURATE_SHARE = 0.2f, GUARDED_SHARE = 0.4f;

/* Prunes and cuts where the walk was blocked, adds that to `result`, and gives the number of cuts. */
static uint32_t change_topology(kernel *kernel, const walk *walk, pass_result *result)
{
    patch *patch = &kernel->patch;
    for (blocked_edge *at = walk->blocked; at < walk->blocked + kernel->last.blocked; at++)
        at->edge = (edge){patch->partners[at->edge.a], patch->partners[at->edge.b]};
    patch_build_fans(patch);
    const uint32_t before = patch->face_count;
    const uint32_t waiting = prune_components(patch, &kernel->candidates, walk, &kernel->last);
    const uint32_t pruned = before - patch->face_count;
    if (pruned) {
        patch_compact(patch);
        patch_build_fans(patch);
    }
    const bool may_cut = placed_faces(patch) > kernel->options->target_faces && !walk->guard;
    const uint32_t cuts = may_cut ? cut_handles(patch, &kernel->candidates, walk, &kernel->last) : 0;
    result->gain += (float)(pruned + waiting + 4 * cuts);
    result->deferred |= kernel->last.deferred_topology;
    if (cuts)
        patch_compact(patch);
    if (cuts && patch->attributes)
        kernel_reload_patch(kernel);
    return cuts;
}

/* The level of the last candidate in the quota of a walk that has some. */
static cost_level last_level(const kernel *kernel, const walk *walk)
{
    return kernel->candidates
        .levels[walk->order[(walk->quota < walk->count ? walk->quota : walk->count) - 1]];
}

static pass_result collapse_in_order(kernel *kernel, walk walk, cost_level limit)
{
    const qem_options *options = kernel->options;
    const uint32_t before = kernel->patch.face_count;
    if (options->limit < NO_COST_LIMIT || options->removed || walk.is_last_resort)
        walk.ceiling = limit - 1;
    else if (walk.count)
        walk.ceiling = clamp_level(last_level(kernel, &walk) + LEVELS_PER_DOUBLING / 2);
    kernel->last = SIMD_PICK(collapse_edges)(&kernel->patch, &kernel->candidates, &walk);
    patch_compact(&kernel->patch);
    if (walk.log)
        walk.log->pass++;
    walk.may_undershoot = walk.is_last_resort && options->slack && kernel->patch.face_count == before;
    pass_result result = {(float)(before - kernel->patch.face_count), kernel->last.deferred > 0,
                          walk.count < walk.quota / 2};
    const uint32_t cuts = kernel->last.blocked && placed_faces(&kernel->patch) > options->target_faces
                              ? change_topology(kernel, &walk, &result)
                              : 0;
    if (walk.forced)
        validate_begin(&kernel->validator, &kernel->patch, false, kernel->scratch);
    else if (!arena_failed(kernel->scratch))
        validate_pass(&kernel->validator, &kernel->patch, cuts);
    result.gain /= (float)before;
    return result;
}

/* Of a sample of the levels. Given a patch, they are the quadrics' alone, which refused edges have too. */
static cost_level upper_quartile(const patch *patch, const candidates *candidates)
{
    enum { SAMPLES = 64 };
    keyed levels[2 * SAMPLES];
    for (uint64_t i = 0; i < SAMPLES; i++) {
        const size_t at = i * candidates->count / SAMPLES;
        levels[i] = (keyed){
            (uint64_t)(patch ? cost_to_level(patch, candidates->places[at][3]) : candidates->levels[at]), 0};
    }
    sort_keyed(levels, levels + SAMPLES, SAMPLES);
    return (cost_level)levels[3 * SAMPLES / 4].key;
}

/* Once a limit on lengths or fields refuses most edges, those that are left to try are the corners of the
 * shape. While there is any other way on, they may cost little more than the refused ones would have. */
static cost_level limit_of_pass(const kernel *kernel, bool retry)
{
    enum { MARGIN = 2 * LEVELS_PER_DOUBLING }; /* chosen */
    const qem_options *options = kernel->options;
    if (!spares_shape(options) || retry || kernel->idle_passes >= SPARING_IDLE_PASSES ||
        !kernel->candidates.count)
        return options->limit;
    const cost_level spared = clamp_level(upper_quartile(&kernel->patch, &kernel->candidates) + MARGIN);
    return spared < options->limit ? spared : options->limit;
}

/* A matching pass's own ceiling can be far above the result's costs: where matching cannot reach a round's
 * aim, the limit is the costliest collapse of the trial. An inner point then still slides along the surface,
 * but an open one cuts a hole that nothing mends. So open points get the upper quartile of the pass's costs,
 * and the ranked passes do the rest. On a house at 1%, the median does as well, and the 90th percentile
 * leaves a quarter more of the surface uncovered. */
static cost_level boundary_ceiling(const candidates *candidates)
{
    return upper_quartile(NULL, candidates);
}

pass_result matching_pass(kernel *kernel)
{
    const qem_options *options = kernel->options;
    candidates *candidates = &kernel->candidates;
    cost_with_texture_weighed(kernel, false);
    walk walk = kernel->walk;
    /* A trial that spared the boundary would raise the limit for all the rest. An error limit guards it
     * anyway. */
    if (candidates->count && !options->removed && !qem_limits_distance(options))
        walk.boundary_ceiling = boundary_ceiling(candidates);
    /* Without a limit the costliest edges are skipped, or regions that are already coarse would halve too. */
    const cost_level limit = limit_of_pass(kernel, false);
    walk.quota = walk.count =
        options->limit == NO_COST_LIMIT && !options->removed
            ? sort_candidates(candidates, limit, (uint32_t)(MATCHING_SHARE * (float)candidates->count),
                              kernel->order)
            : filter_candidates(candidates, limit, kernel->order);
    return collapse_in_order(kernel, walk, limit);
}

/* How many of the cheapest edges a pass walks. The fewer, the nearer to one collapse at a time. */
static uint32_t quota_of_pass(const kernel *kernel)
{
    const uint32_t edges = kernel->candidates.count - kernel->refused_edges;
    if (kernel->options->pass_kind != QEM_ACCURATE)
        return (uint32_t)(FAST_SHARE * (float)edges) + 1;
    const uint32_t usual =
        (uint32_t)((kernel->walk.guard ? GUARDED_SHARE : ACCURATE_SHARE) * (float)edges) + 1;
    /* Near the target, leave room for the edges that this pass will make cheap. On four scans, 1.2 in place
     * of 0.6 adds 0.6% to the error, and 0.3 gains nothing. */
    const uint64_t placed = placed_faces(&kernel->patch);
    const float own_share = (float)kernel->patch.face_count / (float)placed;
    const uint32_t near =
        (uint32_t)(0.6f * (float)(placed - kernel->options->target_faces) * own_share) + edges / 64 + 2;
    /* Passes that defer every collapse would get through the edges too slowly, so each doubles the quota. */
    const uint64_t widened = (uint64_t)near << (kernel->idle_passes < 8 ? kernel->idle_passes : 8);
    return widened < usual ? (uint32_t)widened : usual;
}

pass_result ranked_pass(kernel *kernel, bool retry)
{
    penalties_begin_pass(&kernel->penalties, kernel->patch.face_count);
    cost_with_texture_weighed(kernel, retry);
    walk walk = kernel->walk;
    walk.is_last_resort = retry;
    walk.forced = retry && kernel->options->must_reach_target;
    walk.quota = quota_of_pass(kernel) + (retry ? kernel->refused_edges : 0);
    const uint32_t wanted =
        retry || walk.guard ? UINT32_MAX
                            : walk.quota + walk.quota / 4 + kernel->last.refused + kernel->last.deferred + 16;
    const cost_level limit = limit_of_pass(kernel, retry);
    walk.count = sort_candidates(&kernel->candidates, limit, wanted, kernel->order);
    if (walk.quality && walk.count && !retry)
        kernel->remeshing_ceiling = last_level(kernel, &walk);
    pass_result result = collapse_in_order(kernel, walk, limit);
    if (walk.quality && !arena_failed(kernel->scratch)) {
        walk = kernel->walk;
        walk.ceiling = kernel->remeshing_ceiling;
        result.deferred |= SIMD_PICK(remesh)(kernel, walk);
    }
    return result;
}

void repeat_passes(kernel *kernel, const collapse_log *log)
{
    local_index *points = ARENA_NEW(kernel->scratch, local_index, kernel->cluster->vertex_count);
    for (uint32_t first = 0; first < log->count && !arena_failed(kernel->scratch);) {
        if (log->items[first].is_remeshing) {
            first = SIMD_PICK(repeat_remeshing)(kernel, log, first, points);
            continue;
        }
        kernel_sum_quadrics(kernel, NULL);
        first = list_logged_pass(log, first, &kernel->patch, points, &kernel->candidates, kernel->order);
        walk walk = kernel->walk;
        walk.quota = walk.count = kernel->candidates.count;
        walk.blocked = NULL;
        walk.penalties = &(penalties){0};
        walk.is_last_resort = true;
        collapse_in_order(kernel, walk, kernel->options->limit);
    }
    kernel->last = (walk_counts){0}; /* its refusals say nothing of the other edges */
}
