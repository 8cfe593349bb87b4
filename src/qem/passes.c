/* The kernel works in passes. This decides how many. */
#include "qem/passes.h"
#include "mesh/radius.h"
#include "qem/attributes.h"
#include "qem/candidates.h"
#include "qem/kernel.h"
#include "qem/pass.h"
#include "qem/regions.h"

/* The share of the faces that a pass of each kind must remove for another to follow. Chosen. */
static const float LEAST_GAIN[] = {[QEM_MATCHING] = 0.2f, [QEM_FAST] = 0.08f, [QEM_ACCURATE] = 0.03f};

/* Each point that can still go takes two faces with it. This estimates those that cannot from the locked
 * points and from the refused edges. Locks at a cluster's border are no obstacle, since the next round moves
 * them. */
static uint64_t count_restricted_faces(const kernel *kernel)
{
    const patch *patch = &kernel->patch;
    const uint64_t faces = placed_faces(patch);
    uint64_t locked = 0, unlocked = 0;
    for (local_index point = 0; point < patch->point_count; point++) {
        const bool is_locked = patch->flags[point] & POINT_LOCKED &&
                               !(kernel->cluster->vertices[patch->sources[point]].tag & VERTEX_LOCKED);
        *(is_locked ? &locked : &unlocked) += point_copies(patch, point);
    }
    const uint64_t by_locks = faces > 2 * unlocked ? faces - 2 * unlocked : 0;
    const uint32_t refused =
        (uint32_t)fmin(kernel->refused_edges + kernel->last.refused, kernel->candidates.count);
    /* A round's trial says little of these limits: its locked border holds the angles far inward, and it has
     * only a part of the fields' allowance. */
    const qem_options *options = kernel->options;
    const bool misleads = options->removed && (options->min_angle > 0 || options->ignores_distance);
    /* Remeshing frees some edges, so a target that is near is worth trying them all. */
    const bool is_hopeful = kernel->walk.quality &&
                            faces < options->target_faces + options->target_faces / 4 &&
                            refused < kernel->candidates.count - kernel->candidates.count / 32;
    const uint64_t by_edges =
        kernel->candidates.count && !misleads && !is_hopeful ? faces * refused / kernel->candidates.count : 0;
    return locked && by_locks > by_edges ? by_locks : by_edges;
}

/* Under a limit on distance it is 0, since that protects the shape. A scan's groups may have a few corners
 * too, so those restrict a run only where they hold a good part of its target. */
static uint64_t count_stuck_faces(const kernel *kernel)
{
    const qem_options *options = kernel->options;
    const uint64_t by_corners = qem_limits_distance(options) ? 0 : faces_held_by_corners(&kernel->patch);
    const uint64_t restricted = qem_is_restricted(options) || by_corners > options->target_faces / 4
                                    ? count_restricted_faces(kernel)
                                    : 0;
    return restricted > by_corners ? restricted : by_corners;
}

/* Inner edges take two faces each, so without slack only a cheap open edge can take a last one. Finding out
 * that there is none would try every edge, so one pass that removes nothing is taken as proof. */
static bool can_lose_one_face(const kernel *kernel, bool was_idle)
{
    const patch *patch = &kernel->patch;
    bool has_open_point = false;
    for (local_index point = 0; !was_idle && point < patch->point_count; point++)
        has_open_point |= (patch->flags[point] & (POINT_OPEN | POINT_LOCKED)) == POINT_OPEN;
    return kernel->options->slack || has_open_point || (patch->repeats && !was_idle);
}

static bool above_target(const kernel *kernel, bool was_idle)
{
    const qem_options *options = kernel->options;
    if (arena_failed(kernel->scratch))
        return false;
    const uint64_t faces = placed_faces(&kernel->patch),
                   target = options->limit == NO_COST_LIMIT && !options->removed
                                ? qem_attainable(options->target_faces, count_stuck_faces(kernel))
                                : options->target_faces;
    return faces > target && (faces - target > 1 || can_lose_one_face(kernel, was_idle));
}

static bool take_pass(const kernel *kernel)
{
    return !kernel->options->unchecked_passes || --*kernel->options->unchecked_passes >= 0;
}

/* Ends after a pass that removed little, since the next round has new borders and will do better. After a
 * sparse accurate one, the next would find about a twentieth as many edges, and the way to the target takes
 * those. */
static void run_while_gaining(kernel *kernel)
{
    const qem_pass_kind pass_kind = kernel->options->pass_kind;
    const bool leaves_a_rest =
        pass_kind == QEM_ACCURATE && kernel->options->expected_faces && kernel->options->error_limit == 0;
    for (bool gaining = true; gaining && above_target(kernel, false) && take_pass(kernel);) {
        const pass_result last =
            pass_kind == QEM_MATCHING ? matching_pass(kernel) : ranked_pass(kernel, false);
        gaining = last.gain > LEAST_GAIN[pass_kind] && !(last.is_sparse && leaves_a_rest);
    }
}

/* It is not if the target is out of reach, nor if accurate passes or new borders will follow. */
static bool is_worth_any_cost(const kernel *kernel)
{
    bool has_border = false;
    for (local_index v = 0; v < kernel->cluster->vertex_count; v++)
        has_border |= (kernel->cluster->vertices[v].tag & VERTEX_LOCKED) != 0;
    return kernel->options->pass_kind == QEM_ACCURATE && !has_border &&
           count_stuck_faces(kernel) <= kernel->options->target_faces;
}

static void run_to_target(kernel *kernel)
{
    /* Passes that only rank anew almost always come to an end by themselves; this is only a backstop. */
    enum { MOST_IDLE_PASSES = 64 };
    bool retry = false, was_idle = false;
    while (above_target(kernel, was_idle) && kernel->idle_passes < MOST_IDLE_PASSES && take_pass(kernel)) {
        const uint32_t before = kernel->patch.face_count;
        const pass_result result = ranked_pass(kernel, retry);
        const bool exhausted =
            result.gain == 0 && (retry || !(result.deferred || kernel->last.refused || kernel->last.blocked));
        if (exhausted && retry)
            return;
        was_idle = result.gain == 0;
        kernel->idle_passes = kernel->patch.face_count < before ? 0 : kernel->idle_passes + 1;
        if (spares_shape(kernel->options) && (exhausted || kernel->idle_passes >= SPARING_IDLE_PASSES) &&
            !is_worth_any_cost(kernel))
            return;
        retry = exhausted || kernel->idle_passes == MOST_IDLE_PASSES - 1;
    }
}

void begin_passes(kernel *kernel)
{
    if (kernel->patch.attributes && kernel->patch.attributes->has_regions)
        kernel_sum_quadrics(kernel, NULL); /* finds the corners, which may leave no room for even one pass */
    validate_begin(&kernel->validator, &kernel->patch, kernel->options->keep_topology, kernel->scratch);
}

void take_passes(kernel *kernel)
{
    const qem_options *options = kernel->options;
    if (options->pass_kind == QEM_MATCHING || options->limit < NO_COST_LIMIT || options->removed)
        run_while_gaining(kernel);
    else
        run_to_target(kernel);
}

bool finish_passes(kernel *kernel)
{
    if (arena_failed(kernel->scratch))
        return false;
    kernel->patch.tally.stuck_faces = count_stuck_faces(kernel);
    return kernel_store_patch(kernel);
}

bool run_passes(mesh *cluster, const qem_options *options, arena *scratch)
{
    kernel kernel;
    if (mesh_placed_faces(cluster) <= options->target_faces ||
        !kernel_open(&kernel, cluster, options, false, scratch))
        return !arena_failed(scratch);
    begin_passes(&kernel);
    take_passes(&kernel);
    return finish_passes(&kernel);
}

static uint32_t copies_of_rank(const kernel *kernel, uint32_t rank)
{
    return point_copies(&kernel->patch, kernel->candidates.edges[kernel->order[rank]].a);
}

uint64_t qem_cost_quantiles(mesh *cluster, const qem_options *options, cost_level *quantiles, uint32_t count,
                            arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    kernel kernel;
    if (options->error_limit > 0) /* the quota pass may do nothing else with it */
        spread_error(cluster, options->unit_exponent, false);
    if (!cluster->face_count || !kernel_open(&kernel, cluster, options, false, scratch))
        return 0;
    cost_with_texture_weighed(&kernel, false);
    const uint32_t ranks = sort_candidates(&kernel.candidates, NO_COST_LIMIT, UINT32_MAX, kernel.order);
    uint64_t edges = 0, passed = 0;
    for (uint32_t rank = 0; rank < ranks; rank++)
        edges += copies_of_rank(&kernel, rank);
    for (uint32_t i = 0, rank = 0; edges && i < count; i++) {
        while (passed + copies_of_rank(&kernel, rank) <= i * edges / count)
            passed += copies_of_rank(&kernel, rank++);
        const cost_level level = kernel.candidates.levels[kernel.order[rank]];
        quantiles[i] = i && quantiles[i - 1] > level ? quantiles[i - 1] : level; /* a bucket is not sorted */
    }
    arena_restore(scratch, mark);
    return edges;
}
