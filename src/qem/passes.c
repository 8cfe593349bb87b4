/* The kernel works in passes: quadrics, costs, order, collapses, compaction. */
#include "qem/passes.h"
#include "mesh/hash.h"
#include "qem/candidates.h"
#include "qem/collapse.h"
#include "qem/emphasis.h"
#include "qem/features.h"
#include "qem/paint.h"
#include "qem/validate.h"
#include <float.h>

/* Shares of the edges that a pass walks, cheapest first. */
static const float BRISK_SHARE = 0.6f, CAREFUL_SHARE = 0.2f, GUARDED_SHARE = 0.4f;
/* The share of the faces that a pass of each pace must remove to earn another. */
static const float REWARDING[] = {[QEM_DRAFT] = 0.2f, [QEM_BRISK] = 0.08f, [QEM_CAREFUL] = 0.03f};
/* Without a guard: the share of the leeway that a collapse's estimate may reach, and of the faces that may be
 * refused for it. The estimate is a mean over one step, and the true distance a maximum over many. */
static const float HOPEFUL_LEEWAY = 0.1f, HOPEFUL_REFUSALS = 0.01f;

typedef struct kernel {
    patch patch;
    const qem_options *options;
    candidates candidates;
    uint32_t *order;
    walk walk;
    refusals refused; /* in the last pass */
    bool hope_lost;
    bool fans_built;
    validator validator;
} kernel;

static void sum_quadrics(kernel *kernel, edge *shortest)
{
    if (!kernel->fans_built)
        patch_build_fans(&kernel->patch);
    kernel->fans_built = true;
    LANES_PICK(sum_face_quadrics)(&kernel->patch, shortest);
    hold_features(&kernel->patch, kernel->options);
}

static void cost_candidates(kernel *kernel, placement placement)
{
    if (kernel->patch.paint)
        put_seams_last(&kernel->patch, &kernel->candidates);
    LANES_PICK(cost_edges)(&kernel->patch, &kernel->candidates, placement);
    if (kernel->options->importance || kernel->options->curvature_weight > 0)
        emphasise(&kernel->patch, kernel->options, &kernel->candidates);
}

static void cost_all_edges(kernel *kernel, placement placement)
{
    sum_quadrics(kernel, NULL);
    list_all_edges(&kernel->patch, &kernel->candidates);
    cost_candidates(kernel, placement);
}

/* Gives the share of the faces that went. */
static float collapse_in_order(kernel *kernel, walk walk)
{
    const uint32_t before = kernel->patch.face_count;
    kernel->refused = LANES_PICK(collapse_edges)(&kernel->patch, &kernel->candidates, &walk);
    kernel->hope_lost = (float)kernel->refused.by_estimate > HOPEFUL_REFUSALS * (float)before;
    patch_compact(&kernel->patch);
    kernel->fans_built = false;
    validate_pass(&kernel->validator, &kernel->patch);
    return (float)(before - kernel->patch.face_count) / (float)before;
}

static float draft_pass(kernel *kernel)
{
    const qem_options *options = kernel->options;
    candidates *candidates = &kernel->candidates;
    sum_quadrics(kernel, candidates->edges);
    match_short_edges(&kernel->patch, candidates, (uint8_t *)kernel->order);
    cost_candidates(kernel, PLACE_BEST);
    walk walk = kernel->walk;
    /* Without a limit the dearest are spared, which keeps sparse regions out of it. */
    walk.quota = walk.count =
        options->limit == NO_COST_LIMIT && !options->removed
            ? sort_candidates(candidates, options->limit, candidates->count / 8 * 7, kernel->order)
            : filter_candidates(candidates, options->limit, kernel->order);
    return collapse_in_order(kernel, walk);
}

/* How many of the cheapest edges a pass walks. The fewer, the nearer to one collapse at a time. */
static uint32_t quota_of_pass(const kernel *kernel)
{
    const uint32_t edges = kernel->candidates.count;
    if (kernel->options->pace != QEM_CAREFUL)
        return (uint32_t)(BRISK_SHARE * (float)edges) + 1;
    const uint32_t usual =
        (uint32_t)((kernel->walk.guard ? GUARDED_SHARE : CAREFUL_SHARE) * (float)edges) + 1;
    /* Near the target, leave room for the edges that this pass will make cheap. */
    const uint32_t near =
        (uint32_t)(0.6f * (float)(kernel->patch.face_count - kernel->walk.target_faces)) + edges / 64 + 2;
    return near < usual ? near : usual;
}

static float ranked_pass(kernel *kernel, placement placement, bool exhaustive)
{
    cost_all_edges(kernel, placement);
    walk walk = kernel->walk;
    walk.quota = quota_of_pass(kernel);
    const uint32_t wanted =
        exhaustive || walk.guard ? UINT32_MAX : walk.quota + walk.quota / 4 + kernel->refused.all + 16;
    walk.count = sort_candidates(&kernel->candidates, kernel->options->limit, wanted, kernel->order);
    walk.failures = exhaustive ? NULL : walk.failures;
    return collapse_in_order(kernel, walk);
}

static bool can_lose_one_face(const patch *patch)
{
    for (local_index point = 0; point < patch->point_count; point++)
        if ((patch->flags[point] & (POINT_IRREGULAR | POINT_LOCKED)) == POINT_IRREGULAR)
            return true;
    return false;
}

/* One face too many is as near as a closed surface gets, and finding that out would try every edge. */
static bool above_target(const kernel *kernel)
{
    const uint32_t faces = kernel->patch.face_count, target = kernel->options->target_faces;
    return faces > target && !kernel->hope_lost && (faces - target > 1 || can_lose_one_face(&kernel->patch));
}

/* What a thin pass would take is left to the next round. */
static void run_while_rewarding(kernel *kernel)
{
    const qem_pace pace = kernel->options->pace;
    for (bool rewarding = true; rewarding && above_target(kernel);)
        rewarding = (pace == QEM_DRAFT ? draft_pass(kernel) : ranked_pass(kernel, PLACE_BEST, false)) >
                    REWARDING[pace];
}

/* The last step under an error limit has no next round. Where folds stop it before the limit does, as on thin
 * rims, other places for the merged point get further. */
static void run_to_error_limit(kernel *kernel)
{
    for (float gain = 1; gain > REWARDING[QEM_CAREFUL] && above_target(kernel);) {
        run_while_rewarding(kernel);
        gain = 0;
        for (placement placement = PLACE_BEST + 1; placement < PLACEMENTS && above_target(kernel);
             placement++) {
            gain += ranked_pass(kernel, placement, false);
            if (gain < REWARDING[QEM_CAREFUL] / 3)
                return;
        }
    }
}

static bool has_open_point(const patch *patch)
{
    unsigned flags = 0;
    for (local_index point = 0; point < patch->point_count; point++)
        flags |= patch->flags[point];
    return flags & POINT_OPEN;
}

/* When the passes run dry, they try every edge, and then other places for the merged point. */
static void run_to_target(kernel *kernel)
{
    for (int idle = 0, effort = 0; above_target(kernel) && idle <= PLACEMENTS;) {
        const float gain =
            ranked_pass(kernel, effort ? (placement)((effort - 1) % PLACEMENTS) : PLACE_BEST, effort);
        if (kernel->patch.face_count == kernel->options->target_faces + 1 &&
            (gain == 0 || !has_open_point(&kernel->patch)))
            return; /* only a cheap open edge could take the last face */
        idle = gain > 0 ? 0 : idle + 1;
        effort = gain > 0.002f ? 0 : effort + 1;
    }
}

static bool open_kernel(kernel *kernel, const mesh *cluster, const qem_options *options, bool guarded,
                        arena *arena)
{
    const size_t most_edges = (options->pace == QEM_DRAFT ? 1 : 3) * (size_t)cluster->face_count + LANES;
    *kernel = (struct kernel){.options = options, .fans_built = true};
    if (!patch_load(&kernel->patch, cluster, options, guarded, arena))
        return false;
    kernel->candidates = (candidates){.edges = ARENA_NEW(arena, edge, most_edges),
                                      .places = ARENA_NEW(arena, quad, most_edges),
                                      .levels = ARENA_NEW(arena, cost_level, most_edges)};
    kernel->order = ARENA_NEW(arena, uint32_t, 2 * most_edges + cluster->vertex_count);
    kernel->walk =
        (walk){.order = kernel->order, .target_faces = options->target_faces, .removed = options->removed};
    if (options->pace == QEM_CAREFUL || (options->pace == QEM_BRISK && guarded)) {
        kernel->walk.failure_mask = (uint32_t)hash_table_size(cluster->vertex_count / 2) - 1;
        kernel->walk.failures = ARENA_ZEROED(arena, uint32_t, (size_t)kernel->walk.failure_mask + 1);
    }
    return !arena_failed(arena);
}

bool run_passes(mesh *cluster, const qem_options *options, restraint *restraint, arena *scratch)
{
    const bool guarded = restraint && !restraint->hopeful;
    kernel kernel;
    guard guard;
    if (cluster->face_count <= options->target_faces ||
        !open_kernel(&kernel, cluster, options, guarded, scratch) ||
        (guarded && !guard_open(&guard, &kernel.patch, restraint->leeway, scratch)))
        return !arena_failed(scratch);
    kernel.walk.guard = guarded ? &guard : NULL;
    if (restraint && !guarded) {
        const float distance = (float)fmin(HOPEFUL_LEEWAY * restraint->leeway * kernel.patch.scale, 0x1p20);
        kernel.walk.most_squared = distance * distance + FLT_MIN;
    }
    for (local_index point = 0; restraint && point < kernel.patch.point_count; point++)
        kernel.patch.flags[point] |= restraint->held[kernel.patch.sources[point]] ? POINT_LOCKED : 0;
    validate_begin(&kernel.validator, &kernel.patch, scratch);
    if (guarded && options->pace == QEM_CAREFUL && !options->target_faces && !options->removed)
        run_to_error_limit(&kernel);
    else if (options->pace == QEM_DRAFT || options->limit < NO_COST_LIMIT || options->removed)
        run_while_rewarding(&kernel);
    else
        run_to_target(&kernel);
    if (kernel.hope_lost)
        restraint->hopeful = false;
    if (options->islands_lost && kernel.patch.paint)
        *options->islands_lost += kernel.patch.paint->islands_lost;
    return patch_store(&kernel.patch, cluster, scratch);
}

bool *qem_locked_points(const mesh *cluster, const qem_options *options, arena *arena)
{
    bool *locked = ARENA_ZEROED(arena, bool, cluster->vertex_count);
    const arena_mark mark = arena_save(arena);
    kernel kernel = {.options = options, .fans_built = true};
    if (!patch_load(&kernel.patch, cluster, options, false, arena))
        return NULL;
    sum_quadrics(&kernel, NULL);
    for (local_index point = 0; point < kernel.patch.point_count; point++)
        locked[kernel.patch.sources[point]] = kernel.patch.flags[point] & POINT_LOCKED;
    arena_restore(arena, mark);
    return locked;
}

uint32_t qem_survey(const mesh *cluster, const qem_options *options, cost_level *quantiles, uint32_t count,
                    arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    kernel kernel;
    if (!cluster->face_count || !open_kernel(&kernel, cluster, options, false, scratch))
        return 0;
    cost_all_edges(&kernel, PLACE_BEST);
    const uint32_t edges = sort_candidates(&kernel.candidates, NO_COST_LIMIT, UINT32_MAX, kernel.order);
    for (uint32_t i = 0; edges && i < count; i++)
        quantiles[i] = kernel.candidates.levels[kernel.order[(uint64_t)i * edges / count]];
    arena_restore(scratch, mark);
    return edges;
}
