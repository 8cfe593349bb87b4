#include "qem/bounded_try.h"
#include "qem/field_rules.h"
#include "qem/guarded_fit.h"
#include "qem/pass.h"
#include "qem/passes.h"
#include <float.h>

/* The guard's share of the error that is left. On a terrain and two scans, a last share of 0.9 leaves 3 to 4%
 * more triangles, and no fewer faces over the limit. The early share is chosen. */
static const double LAST_TOLERANCE = 0.95, EARLY_TOLERANCE = 0.8;

/* See unguarded_limits. On a terrain, 0.2 and 0.5 for the first two of the last passes take 7% more time;
 * without the second, nine clusters in ten need another try. A trial's stand in for the guard. The others are
 * chosen. */
static const unguarded_limits LAST_SHARES = {0.3f, 0.7f, 0.5f, 0}, EARLY_SHARES = {0.2f, 0.6f, 0.2f, 0},
                              TRIAL_SHARES = {1, 1.5f, 1, 0};

/* The share of the faces that an unguarded pass of each kind must remove for another to follow; and that a
 * pass of a later try must, of the points that it may touch. On a terrain, 0.06 for accurate passes takes 8%
 * more time. */
static const float LEAST_GAIN[] = {[QEM_MATCHING] = 0.2f, [QEM_FAST] = 0.08f, [QEM_ACCURATE] = 0.12f};
static const float LEAST_LOCAL_GAIN = 0.03f;
/* Fast passes end this far below the limit on cost. Twice as far takes 4% more time, for the same error. */
enum { FAST_MARGIN = 2 * LEVELS_PER_DOUBLING };

bool guards_every_step(const qem_options *options)
{
    return limits_fields(options->fields) || has_quality_limits(options);
}

/* Ends where passes gain little. On the way to a target it also ends once more than a few edges need the
 * guard, since costlier ones would take their place. */
static void pass_unguarded(kernel *kernel, const qem_options *options)
{
    const qem_options *own = kernel->options;
    const bool keeps_order = own->limit == NO_COST_LIMIT && own->pass_kind == QEM_ACCURATE;
    kernel->options = kernel->walk.options = options;
    for (bool goes_on = true; goes_on && placed_faces(&kernel->patch) > options->target_faces + 1 &&
                              !arena_failed(kernel->scratch);) {
        const pass_result last =
            options->pass_kind == QEM_MATCHING ? matching_pass(kernel) : ranked_pass(kernel, false);
        goes_on = last.gain > LEAST_GAIN[options->pass_kind] &&
                  !(keeps_order && kernel->last.too_far > kernel->patch.face_count / 100);
    }
    kernel->options = kernel->walk.options = own;
}

static void collapse_unguarded(kernel *kernel)
{
    const qem_options *options = kernel->options;
    kernel->walk.unguarded = options->removed                     ? TRIAL_SHARES
                             : options->pass_kind == QEM_ACCURATE ? LAST_SHARES
                                                                  : EARLY_SHARES;
    kernel->walk.unguarded.limit = (float)fmin(options->error_limit * kernel->patch.scale, 0x1p20) + FLT_MIN;
    if (options->pass_kind == QEM_ACCURATE) {
        qem_options fast = *options;
        fast.pass_kind = QEM_FAST;
        fast.target_faces = options->target_faces * 5 / 2;
        fast.limit =
            options->limit < NO_COST_LIMIT ? clamp_level(options->limit - FAST_MARGIN) : NO_COST_LIMIT;
        pass_unguarded(kernel, &fast);
    }
    pass_unguarded(kernel, options);
    kernel->walk.unguarded.limit = 0;
    kernel->penalties.next.is_used = false; /* the guard may allow what was refused without it */
    kernel->refused_edges = 0;
    kernel->last = (walk_counts){0};
    kernel->walk.log->unguarded = kernel->walk.log->count;
}

/* Repeats the last try without a guard, but for the collapses near a face that exceeded the limit. Those that
 * the guard allowed are repeated only among the same faces. Gives the vertices at which the patch now
 * differs, or NULL if those are left to the guard. */
static bool *repeat_collapses(kernel *kernel, try_history *history)
{
    const collapse_log *earlier = &history->earlier;
    const uint32_t unguarded = history->kind == TRY_UNDO ? 0 : earlier->unguarded;
    const uint8_t *violations = history->violations;
    bool *is_changed =
        arena_copy(kernel->scratch, history->is_exceeding, kernel->cluster->vertex_count, sizeof(bool));
    if (!is_changed)
        return NULL;
    uint32_t kept = 0;
    for (const logged_collapse *at = earlier->items; at < earlier->items + unguarded; at++) {
        const edge ends = at->sources;
        const bool stays = !violations[ends.a] && !violations[ends.b];
        earlier->items[kept] = *at;
        kept += stays;
        is_changed[ends.a] |= is_changed[ends.b] | !stays;
        is_changed[ends.b] |= !stays;
    }
    repeat_passes(kernel, &(collapse_log){earlier->items, .count = kept});
    history->log.unguarded = history->log.count;
    if (history->kind == TRY_REPEAT)
        return NULL;
    repeat_passes(kernel, &(collapse_log){earlier->items + unguarded, earlier->count - unguarded,
                                          .is_changed = is_changed});
    return is_changed;
}

/* Adds the ring around the marked points. */
static void widen_marks(const patch *patch, bool *marks, arena *scratch)
{
    const bool *was = arena_copy(scratch, marks, patch->point_count, sizeof *marks);
    for (local_index point = 0; was && point < patch->point_count; point++)
        for (const spoke *face = fan_of(patch, point); was[point] && face < fan_of(patch, point + 1); face++)
            marks[face->next] = marks[face->previous] = true;
}

/* Trying every refused edge again would take as long as the first try did, so the points away from any change
 * are locked meanwhile. Those of a pruned component are not, as pruning is not logged. Widens `is_changed` to
 * all that may change. */
static void collapse_near_changes(kernel *kernel, const try_history *history, bool *is_changed)
{
    patch *patch = &kernel->patch;
    bool *is_near = ARENA_NEW(kernel->scratch, bool, patch->point_count);
    bool *is_held = ARENA_ZEROED(kernel->scratch, bool, kernel->cluster->vertex_count);
    if (arena_failed(kernel->scratch))
        return;
    for (local_index point = 0; point < patch->point_count; point++)
        is_near[point] = is_changed[patch->sources[point]] || !history->survivors[patch->sources[point]];
    widen_marks(patch, is_near, kernel->scratch);
    uint32_t unlocked = 0;
    for (local_index point = 0; point < patch->point_count; point++) {
        is_held[patch->sources[point]] = !is_near[point] && !(patch->flags[point] & POINT_LOCKED);
        patch->flags[point] |= is_near[point] ? 0 : POINT_LOCKED;
        unlocked += is_near[point];
    }
    widen_marks(patch, is_near, kernel->scratch);
    for (local_index point = 0; point < patch->point_count; point++)
        is_changed[patch->sources[point]] = is_near[point];
    for (bool goes_on = true;
         goes_on && placed_faces(patch) > kernel->options->target_faces && !arena_failed(kernel->scratch);) {
        const float faces = (float)patch->face_count;
        goes_on = ranked_pass(kernel, false).gain * faces > LEAST_LOCAL_GAIN * (float)unlocked;
    }
    for (local_index point = 0; point < patch->point_count; point++)
        patch->flags[point] &= (point_flags) ~(is_held[patch->sources[point]] ? POINT_LOCKED : 0);
}

/* `is_changed` is NULL unless the last try's guarded collapses have been repeated already. */
static void collapse_guarded(kernel *kernel, guard *guard, try_history *history, bool *is_changed)
{
    const qem_options *options = kernel->options;
    if (!guard_list_witnesses(guard, &kernel->patch, &history->log, kernel->scratch))
        return;
    kernel->walk.guard = guard;
    guard->is_strict = is_changed;
    const collapse_log *earlier = &history->earlier;
    if (!is_changed)
        repeat_passes(kernel, &(collapse_log){earlier->items + earlier->unguarded,
                                              .count = earlier->count - earlier->unguarded});
    if (is_changed && options->limit < NO_COST_LIMIT && options->pass_kind != QEM_MATCHING)
        collapse_near_changes(kernel, history, is_changed);
    else if (history->kind <= TRY_AGAIN)
        take_passes(kernel);
    if (history->moves && history->kind == TRY_FIRST && !arena_failed(kernel->scratch))
        plan_moves(kernel, history->moves);
    if (history->moves && !arena_failed(kernel->scratch))
        make_moves(kernel, history->moves, is_changed);
}

static void set_limits(kernel *kernel, const try_history *history, double share)
{
    const qem_options *options = kernel->options;
    patch *patch = &kernel->patch;
    const float tolerance = (float)fmin(
        options->ignores_distance ? INFINITY : share * options->error_limit * patch->scale, 0x1p20);
    const float squared = tolerance * tolerance;
    kernel->walk.most_folding = squared * squared * squared; /* faces of about the tolerance's size */
    for (local_index point = 0; point < patch->point_count; point++)
        patch->flags[point] |=
            history->violations[patch->sources[point]] == LOCKING_VIOLATIONS ? POINT_LOCKED : 0;
}

static void note_survivors(const kernel *kernel, bool *survivors)
{
    const patch *patch = &kernel->patch;
    memset(survivors, 0, kernel->cluster->vertex_count * sizeof *survivors);
    for (const local_index *at = patch->corners; at < patch->corners + 3 * (size_t)patch->face_count; at++)
        survivors[patch->sources[*at]] = true;
}

bool run_try(mesh *cluster, const qem_options *options, try_history *history, arena *scratch)
{
    const bool is_last = options->pass_kind == QEM_ACCURATE;
    const bool is_guarded =
        guards_every_step(options) || (is_last && !options->removed && history->kind != TRY_UNDO);
    const double share = is_last ? LAST_TOLERANCE : EARLY_TOLERANCE;
    kernel kernel;
    guard guard;
    if (!kernel_open(&kernel, cluster, options, is_guarded, scratch) ||
        (is_guarded &&
         !guard_open(&guard, &kernel.patch, cluster, options, share, history->violations, scratch)))
        return false;
    set_limits(&kernel, history, share);
    begin_passes(&kernel);
    /* Changes of topology wait for the guard, since the estimates say nothing of them. */
    blocked_edge *blocked = kernel.walk.blocked;
    kernel.walk.blocked = NULL;
    kernel.walk.log = &history->log;
    /* Where the guard saw every step, nearly all would be redone, and could exceed the limit anew. It checks
     * them instead. */
    const bool repeats = history->kind != TRY_FIRST && !guards_every_step(options);
    bool *is_changed = repeats ? repeat_collapses(&kernel, history) : NULL;
    if (history->kind == TRY_FIRST && !guards_every_step(options))
        collapse_unguarded(&kernel);
    kernel.walk.blocked = blocked;
    if (is_guarded && !arena_failed(scratch))
        collapse_guarded(&kernel, &guard, history, is_changed);
    note_survivors(&kernel, history->survivors);
    return finish_passes(&kernel);
}
