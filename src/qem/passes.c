/* The kernel works in passes: quadrics, costs, order, collapses, compaction, and changes of topology. */
#include "qem/passes.h"
#include "mesh/hash.h"
#include "qem/candidates.h"
#include "qem/cuts.h"
#include "qem/emphasis.h"
#include "qem/features.h"
#include "qem/paint.h"
#include "qem/prune.h"
#include "qem/validate.h"
#include <float.h>

/* Shares of the edges that a pass walks, cheapest first. */
static const float DRAFT_SHARE = 0.875f, BRISK_SHARE = 0.6f, CAREFUL_SHARE = 0.2f, GUARDED_SHARE = 0.4f;
/* The share of the faces that a pass of each pace must remove to earn another. */
static const float REWARDING[] = {[QEM_DRAFT] = 0.2f, [QEM_BRISK] = 0.08f, [QEM_CAREFUL] = 0.03f};
/* Without a guard: the share of the leeway that a collapse's estimate may reach, and of the faces that may be
 * refused for it. The estimate is a mean over one step, and the true distance a maximum over many. */
static const float HOPEFUL_LEEWAY = 0.1f, HOPEFUL_REFUSALS = 0.01f;

typedef struct kernel {
    mesh *cluster;
    arena *scratch;
    arena_mark before_patch;
    patch patch;
    const qem_options *options;
    candidates candidates;
    uint32_t *order;
    penalties penalties;
    walk walk;
    walk_counts last;       /* of the last pass */
    uint32_t refused_edges; /* of its candidates, those that were known not to collapse */
    int texture_halvings;   /* see weigh_texture */
    cost_level shape_level;
    uint32_t shape_level_faces;
    uint32_t first_faces;
    bool hope_lost;
    bool fans_built;
    validator validator;
} kernel;

typedef struct pass_result {
    float gain;   /* the share of the faces that went, or are about to */
    bool put_off; /* some steps will be ranked anew */
} pass_result;

static void build_fans(kernel *kernel)
{
    if (!kernel->fans_built)
        patch_build_fans(&kernel->patch);
    kernel->fans_built = true;
}

static void compact(kernel *kernel)
{
    patch_compact(&kernel->patch);
    kernel->fans_built = false;
}

static bool load_patch(kernel *kernel, bool index_spokes)
{
    kernel->fans_built = true;
    kernel->penalties.component_levels =
        ARENA_ZEROED(kernel->scratch, cost_level, kernel->cluster->vertex_count);
    return patch_load(&kernel->patch, kernel->cluster, kernel->options, index_spokes, kernel->scratch);
}

static bool store_patch(kernel *kernel)
{
    if (kernel->options->tally)
        qem_tally_add(kernel->options->tally, kernel->patch.tally);
    return patch_store(&kernel->patch, kernel->cluster, kernel->scratch);
}

static void sum_quadrics(kernel *kernel, edge *flattest)
{
    build_fans(kernel);
    LANES_PICK(sum_face_quadrics)(&kernel->patch, flattest);
    hold_features(&kernel->patch, kernel->options);
}

static void cost_candidates(kernel *kernel, int texture_halvings, bool retry)
{
    patch *patch = &kernel->patch;
    candidates *candidates = &kernel->candidates;
    const bool drafting = kernel->options->pace == QEM_DRAFT;
    if (patch->paint)
        patch->paint->texture_share = ldexpf(1, -texture_halvings);
    sum_quadrics(kernel, drafting ? candidates->edges : NULL);
    if (drafting)
        match_edges(patch, candidates, (uint8_t *)kernel->order);
    else
        list_all_edges(patch, candidates);
    if (patch->paint)
        put_seams_last(patch, candidates);
    LANES_PICK(cost_edges)(patch, candidates);
    if (kernel->options->importance || kernel->options->curvature_weight > 0)
        emphasise(patch, kernel->options, candidates);
    kernel->refused_edges = apply_penalties(&kernel->penalties, patch, candidates, retry);
}

/* The level below which this share of the candidates lie. */
static cost_level level_at_share(const kernel *kernel, float share)
{
    const uint32_t rank = (uint32_t)(share * (float)kernel->candidates.count);
    const uint32_t count = sort_candidates(&kernel->candidates, NO_COST_LIMIT, rank + 1, kernel->order);
    return count ? kernel->candidates.levels[kernel->order[rank < count ? rank : count - 1]] : 0;
}

/* Costs the candidates. Where the texture and the seams would make the pass much dearer than the shape alone
 * does, their weight is lowered, or the triangles that they hold would be taken from the shape. */
static void weigh_texture(kernel *kernel, bool retry)
{
    /* With 16 times the shape's cost, textured scans had 1.3 to 1.8 times the error of the bare ones. */
    enum { TEXTURE_MARGIN = 4 * LEVELS_PER_DOUBLING, MOST_HALVINGS = 24, TRIES = 3 };
    const qem_options *options = kernel->options;
    const uint32_t faces = kernel->patch.face_count;
    const uint32_t expected = options->expected_faces ? options->expected_faces : options->target_faces;
    const float share = options->pace == QEM_CAREFUL ? CAREFUL_SHARE : 0.5f;
    if (!kernel->patch.paint || !kernel->patch.paint->has_lines || !expected || faces < expected) {
        cost_candidates(kernel, kernel->texture_halvings, retry);
        return;
    }
    if (!kernel->shape_level_faces || faces < kernel->shape_level_faces - kernel->shape_level_faces / 4) {
        cost_candidates(kernel, MOST_HALVINGS, true);
        /* What the shape alone will cost in the end: at least the cube of the reduction more. */
        kernel->shape_level = level_at_share(kernel, share) +
                              3 * (cost_to_level(&kernel->patch, (float)faces / (float)expected) -
                                   cost_to_level(&kernel->patch, 1));
        kernel->shape_level_faces = faces;
    }
    cost_level allowed = kernel->shape_level + TEXTURE_MARGIN;
    if (options->limit < NO_COST_LIMIT && options->limit > allowed)
        allowed = options->limit;
    for (int try = 1;; try++) {
        cost_candidates(kernel, kernel->texture_halvings, retry);
        const int excess = (level_at_share(kernel, share) - allowed) / LEVELS_PER_DOUBLING;
        const int halvings = kernel->texture_halvings + (excess > 0 ? excess : excess < -1 ? -1 : 0);
        kernel->texture_halvings = halvings < 0 ? 0 : halvings < MOST_HALVINGS ? halvings : MOST_HALVINGS;
        if (excess <= 1 || halvings >= MOST_HALVINGS + excess || try == TRIES)
            return;
    }
}

/* Prunes and cuts where the walk was blocked, and adds that to `result`. */
static void change_topology(kernel *kernel, const walk *walk, bool retry, pass_result *result, uint32_t *cuts)
{
    patch *patch = &kernel->patch;
    const uint32_t blocked = kernel->last.blocked;
    for (blocked_edge *at = walk->blocked; at < walk->blocked + blocked; at++)
        at->edge = (edge){patch->partners[at->edge.a], patch->partners[at->edge.b]};
    build_fans(kernel);
    const prune_counts pruned =
        prune_components(patch, &kernel->candidates, walk, blocked,
                         retry ? TANGLED_COMPONENT_FACES : SMALL_COMPONENT_FACES, kernel->scratch);
    if (pruned.removed_faces) {
        compact(kernel);
        build_fans(kernel);
    }
    const cut_counts cut = patch->face_count > kernel->options->target_faces && !walk->guard
                               ? cut_handles(patch, &kernel->candidates, walk, blocked, kernel->scratch)
                               : (cut_counts){0};
    *cuts = cut.made;
    result->gain += (float)(pruned.removed_faces + pruned.waiting_faces + 4 * cut.made);
    result->put_off |= pruned.put_off || cut.put_off;
    if (!cut.made)
        return;
    compact(kernel);
    if (patch->paint && store_patch(kernel)) {
        arena_restore(kernel->scratch, kernel->before_patch);
        load_patch(kernel, false);
    }
}

static pass_result collapse_in_order(kernel *kernel, walk walk, bool retry)
{
    const qem_options *options = kernel->options;
    const uint32_t before = kernel->patch.face_count;
    if (options->limit < NO_COST_LIMIT || options->removed || retry)
        walk.ceiling = options->limit - 1;
    else if (walk.count)
        walk.ceiling = clamp_level(
            kernel->candidates.levels[walk.order[(walk.quota < walk.count ? walk.quota : walk.count) - 1]] +
            LEVELS_PER_DOUBLING / 2);
    kernel->last = LANES_PICK(collapse_edges)(&kernel->patch, &kernel->candidates, &walk);
    kernel->hope_lost = (float)kernel->last.too_far > HOPEFUL_REFUSALS * (float)before;
    compact(kernel);
    if (walk.log)
        walk.log->pass++;
    pass_result result = {(float)(before - kernel->patch.face_count), kernel->last.put_off > 0};
    uint32_t cuts = 0;
    if (kernel->last.blocked && kernel->patch.face_count > options->target_faces)
        change_topology(kernel, &walk, retry, &result, &cuts);
    if (walk.forced)
        validate_begin(&kernel->validator, &kernel->patch, false, kernel->scratch);
    else if (!arena_failed(kernel->scratch))
        validate_pass(&kernel->validator, &kernel->patch, cuts);
    result.gain /= (float)before;
    return result;
}

static pass_result draft_pass(kernel *kernel)
{
    const qem_options *options = kernel->options;
    candidates *candidates = &kernel->candidates;
    weigh_texture(kernel, false);
    walk walk = kernel->walk;
    /* Without a limit the dearest are spared, which keeps sparse regions out of it. */
    walk.quota = walk.count =
        options->limit == NO_COST_LIMIT && !options->removed
            ? sort_candidates(candidates, options->limit, (uint32_t)(DRAFT_SHARE * (float)candidates->count),
                              kernel->order)
            : filter_candidates(candidates, options->limit, kernel->order);
    return collapse_in_order(kernel, walk, false);
}

/* How many of the cheapest edges a pass walks. The fewer, the nearer to one collapse at a time. */
static uint32_t quota_of_pass(const kernel *kernel)
{
    const uint32_t edges = kernel->candidates.count - kernel->refused_edges;
    if (kernel->options->pace != QEM_CAREFUL)
        return (uint32_t)(BRISK_SHARE * (float)edges) + 1;
    const uint32_t usual =
        (uint32_t)((kernel->walk.guard ? GUARDED_SHARE : CAREFUL_SHARE) * (float)edges) + 1;
    /* Near the target, leave room for the edges that this pass will make cheap. */
    const uint32_t near =
        (uint32_t)(0.6f * (float)(kernel->patch.face_count - kernel->options->target_faces)) + edges / 64 + 2;
    return near < usual ? near : usual;
}

/* A retry looks at every edge again, since a refusal can depend on faces beyond the edge's own. */
static pass_result ranked_pass(kernel *kernel, bool retry)
{
    penalties_begin_pass(&kernel->penalties, kernel->patch.face_count < kernel->first_faces
                                                 ? kernel->patch.face_count
                                                 : kernel->first_faces);
    weigh_texture(kernel, retry);
    walk walk = kernel->walk;
    walk.forced = retry && kernel->options->must_reach_target;
    walk.quota = quota_of_pass(kernel) + (retry ? kernel->refused_edges : 0);
    const uint32_t wanted =
        retry || walk.guard ? UINT32_MAX
                            : walk.quota + walk.quota / 4 + kernel->last.refused + kernel->last.put_off + 16;
    walk.count = sort_candidates(&kernel->candidates, kernel->options->limit, wanted, kernel->order);
    return collapse_in_order(kernel, walk, retry);
}

/* Each point that can still go takes two faces with it. It needs to be unlocked, and has three edges to its
 * share. Locks at a cluster's border are no obstacle, since the next round moves them. */
static uint32_t count_stuck_faces(const kernel *kernel)
{
    const patch *patch = &kernel->patch;
    uint32_t locked = 0;
    for (local_index point = 0; point < patch->point_count; point++)
        locked += patch->flags[point] & POINT_LOCKED &&
                  !(kernel->cluster->vertices[patch->sources[point]].tag & VERTEX_LOCKED);
    const uint32_t by_locks =
        patch->face_count - (uint32_t)fmin(2.0 * (patch->point_count - locked), patch->face_count);
    const uint32_t refused =
        (uint32_t)fmin(kernel->refused_edges + kernel->last.refused, kernel->candidates.count);
    const uint32_t by_edges =
        kernel->candidates.count
            ? (uint32_t)((uint64_t)patch->face_count * refused / kernel->candidates.count)
            : 0;
    return locked && by_locks > by_edges ? by_locks : by_edges;
}

static bool can_lose_one_face(const patch *patch)
{
    for (local_index point = 0; point < patch->point_count; point++)
        if ((patch->flags[point] & (POINT_OPEN | POINT_LOCKED)) == POINT_OPEN)
            return true;
    return false;
}

static bool above_target(const kernel *kernel)
{
    const qem_options *options = kernel->options;
    if (arena_failed(kernel->scratch) || kernel->hope_lost)
        return false;
    const uint64_t faces = kernel->patch.face_count,
                   target = qem_is_restricted(options) && options->limit == NO_COST_LIMIT && !options->removed
                                ? qem_attainable(options->target_faces, count_stuck_faces(kernel))
                                : options->target_faces;
    /* One face too many is as near as a closed surface gets, and finding that out would try every edge. */
    return faces > target && (options->slack || faces - target > 1 || can_lose_one_face(&kernel->patch));
}

/* Ends after a pass that removed little, since the next round has new borders and will do better. */
static void run_while_rewarding(kernel *kernel)
{
    const qem_pace pace = kernel->options->pace;
    for (bool rewarding = true; rewarding && above_target(kernel);)
        rewarding =
            (pace == QEM_DRAFT ? draft_pass(kernel) : ranked_pass(kernel, false)).gain > REWARDING[pace];
}

static void run_to_target(kernel *kernel)
{
    /* Passes that only rank anew almost always come to an end by themselves. */
    enum { MOST_IDLE_PASSES = 64 };
    bool retry = false;
    for (int idle = 0; above_target(kernel) && idle < MOST_IDLE_PASSES;) {
        const uint32_t before = kernel->patch.face_count;
        const pass_result result = ranked_pass(kernel, retry);
        const bool ran_dry =
            result.gain == 0 && (retry || !(result.put_off || kernel->last.refused || kernel->last.blocked));
        if (ran_dry && retry)
            return;
        if (result.gain == 0 && !kernel->options->slack && before == kernel->options->target_faces + 1)
            return; /* only a cheap open edge could take the last face */
        idle = kernel->patch.face_count < before ? 0 : idle + 1;
        retry = ran_dry || idle == MOST_IDLE_PASSES - 1;
    }
}

static void repeat_log(kernel *kernel, const restraint *restraint)
{
    local_index *points = ARENA_NEW(kernel->scratch, local_index, kernel->cluster->vertex_count);
    for (uint32_t first = 0; first < restraint->earlier.count && !arena_failed(kernel->scratch);) {
        sum_quadrics(kernel, NULL);
        first = list_logged_pass(&restraint->earlier, first, &kernel->patch, points, &kernel->candidates,
                                 kernel->order);
        walk walk = kernel->walk;
        walk.quota = walk.count = kernel->candidates.count;
        walk.blocked = NULL;
        walk.penalties = &(penalties){0};
        collapse_in_order(kernel, walk, true);
    }
}

static bool open_kernel(kernel *kernel, mesh *cluster, const qem_options *options, bool guarded, arena *arena)
{
    const size_t most_edges =
        (options->pace == QEM_DRAFT ? 1 : 3) * ((size_t)cluster->face_count + MESH_SPARE) + LANES;
    *kernel = (struct kernel){
        .cluster = cluster, .scratch = arena, .options = options, .first_faces = cluster->face_count};
    kernel->candidates = (candidates){.edges = ARENA_NEW(arena, edge, most_edges),
                                      .places = ARENA_NEW(arena, quad, most_edges),
                                      .levels = ARENA_NEW(arena, cost_level, most_edges)};
    kernel->order = ARENA_NEW(arena, uint32_t, 2 * most_edges + cluster->vertex_count);
    kernel->walk =
        (walk){.options = options, .order = kernel->order, .penalties = &kernel->penalties, .scratch = arena};
    kernel->walk.most_blocked = cluster->face_count / 2 + MESH_SPARE;
    if (!options->keep_topology && (guarded || options->error_limit == 0))
        kernel->walk.blocked = ARENA_NEW(arena, blocked_edge, kernel->walk.most_blocked);
    if (options->pace != QEM_DRAFT)
        penalties_open(&kernel->penalties, cluster->face_count, arena);
    kernel->before_patch = arena_save(arena);
    return load_patch(kernel, guarded);
}

bool run_passes(mesh *cluster, const qem_options *options, restraint *restraint, arena *scratch)
{
    const bool guarded = restraint && !restraint->hopeful;
    kernel kernel;
    guard guard;
    if (cluster->face_count <= options->target_faces ||
        !open_kernel(&kernel, cluster, options, guarded, scratch) ||
        (guarded && !guard_open(&guard, &kernel.patch, restraint->leeway, restraint->strikes, scratch)))
        return !arena_failed(scratch);
    kernel.walk.guard = guarded ? &guard : NULL;
    if (restraint && !guarded) {
        const float distance = (float)fmin(HOPEFUL_LEEWAY * restraint->leeway * kernel.patch.scale, 0x1p20);
        kernel.walk.most_squared = distance * distance + FLT_MIN;
    }
    for (local_index point = 0; restraint && point < kernel.patch.point_count; point++)
        kernel.patch.flags[point] |=
            restraint->strikes[kernel.patch.sources[point]] == HOLDING_STRIKES ? POINT_LOCKED : 0;
    validate_begin(&kernel.validator, &kernel.patch, options->keep_topology, scratch);
    if (guarded) {
        kernel.walk.log = &restraint->log;
        repeat_log(&kernel, restraint);
    }
    if (!guarded || !restraint->only_repeats)
        (options->pace == QEM_DRAFT || options->limit < NO_COST_LIMIT || options->removed
             ? run_while_rewarding
             : run_to_target)(&kernel);
    if (kernel.hope_lost)
        restraint->hopeful = false;
    if (arena_failed(scratch))
        return false;
    kernel.patch.tally.stuck_faces = qem_is_restricted(options) ? count_stuck_faces(&kernel) : 0;
    return store_patch(&kernel);
}

uint32_t qem_survey(mesh *cluster, const qem_options *options, cost_level *quantiles, uint32_t count,
                    arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    kernel kernel;
    if (!cluster->face_count || !open_kernel(&kernel, cluster, options, false, scratch))
        return 0;
    weigh_texture(&kernel, false);
    const uint32_t edges = sort_candidates(&kernel.candidates, NO_COST_LIMIT, UINT32_MAX, kernel.order);
    for (uint32_t i = 0; edges && i < count; i++)
        quantiles[i] = kernel.candidates.levels[kernel.order[(uint64_t)i * edges / count]];
    arena_restore(scratch, mark);
    return edges;
}
