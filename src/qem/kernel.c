#include "qem/kernel.h"
#include "qem/attributes.h"
#include "qem/candidates.h"
#include "qem/emphasis.h"
#include "qem/features.h"
#include "qem/open_checks.h"
#include "qem/patch.h"
#include "qem/regions.h"

/* A regular edge is listed once for its two faces, and any other perhaps for each. */
static size_t count_candidates(const patch *patch)
{
    size_t halves = 3 * (size_t)patch->face_count;
    for (const local_index *face = patch->corners; face < patch->corners + 3 * (size_t)patch->face_count;
         face += 3)
        halves += (patch->flags[face[0]] | patch->flags[face[1]] | patch->flags[face[2]]) &
                          (POINT_IRREGULAR | POINT_LOCKED)
                      ? 3
                      : 0;
    return halves / 2;
}

static bool load_patch(kernel *kernel, bool index_spokes)
{
    arena *arena = kernel->scratch;
    patch *patch = &kernel->patch;
    kernel->penalties.components = ARENA_ZEROED(arena, component_cost, kernel->cluster->vertex_count);
    if (!patch_load(patch, kernel->cluster, kernel->options, index_spokes, arena) ||
        !open_checks(patch, kernel->cluster, kernel->options, arena))
        return false;
    kernel->quality = quality_limits_of(patch, kernel->cluster, kernel->options);
    kernel->walk.quality = has_quality_limits(kernel->options) ? &kernel->quality : NULL;
    const size_t capacity =
        (kernel->options->pass_kind == QEM_MATCHING ? patch->face_count : count_candidates(patch)) +
        3 * (size_t)MESH_SPARE;
    kernel->candidates = (candidates){.capacity = (uint32_t)capacity,
                                      .edges = ARENA_NEW(arena, edge, capacity + WIDEST_SIMD),
                                      .places = ARENA_NEW(arena, float4, capacity + WIDEST_SIMD),
                                      .levels = ARENA_NEW(arena, cost_level, capacity + WIDEST_SIMD)};
    kernel->walk.order = kernel->order =
        ARENA_NEW(arena, uint32_t, 2 * (capacity + SIMD_WIDTH) + patch->point_capacity);
    return !arena_failed(arena);
}

bool kernel_store_patch(kernel *kernel)
{
    if (kernel->options->tally)
        qem_tally_add(kernel->options->tally, kernel->patch.tally);
    return patch_store(&kernel->patch, kernel->cluster, kernel->scratch);
}

void kernel_sum_quadrics(kernel *kernel, const flattest_edges *flattest)
{
    patch_build_fans(&kernel->patch);
    SIMD_PICK(sum_face_quadrics)(&kernel->patch, flattest);
    constrain_features(&kernel->patch, kernel->options);
    if (kernel->patch.attributes && kernel->patch.attributes->has_regions)
        mark_junctions(&kernel->patch);
}

void kernel_cost_candidates(kernel *kernel, int texture_halvings, bool retry)
{
    patch *patch = &kernel->patch;
    candidates *candidates = &kernel->candidates;
    const bool matching = kernel->options->pass_kind == QEM_MATCHING;
    if (patch->attributes)
        patch->attributes->texture_share = ldexpf(1, -texture_halvings);
    /* These borrow arrays that are filled later. */
    const flattest_edges flattest = {(edge *)candidates->places, (float *)candidates->levels};
    kernel_sum_quadrics(kernel, matching ? &flattest : NULL);
    if (matching)
        match_edges(patch, &flattest, candidates, (uint8_t *)kernel->order);
    else
        list_all_edges(patch, candidates);
    if (patch->attributes)
        put_seams_last(patch, candidates);
    SIMD_PICK_WIDE(cost_edges)(patch, candidates);
    if (kernel->options->importance || kernel->options->curvature_weight > 0)
        emphasise(patch, kernel->options, candidates);
    kernel->refused_edges = apply_penalties(&kernel->penalties, patch, candidates, retry);
}

bool kernel_open(kernel *kernel, mesh *cluster, const qem_options *options, bool guarded, arena *arena)
{
    *kernel = (struct kernel){.cluster = cluster,
                              .options = options,
                              .scratch = arena,
                              .most_faces = cluster->face_count + MESH_SPARE};
    kernel->walk = (walk){.options = options,
                          .penalties = &kernel->penalties,
                          .scratch = arena,
                          .boundary_ceiling = NO_COST_LIMIT,
                          .most_folding = INFINITY};
    kernel->walk.most_blocked = cluster->face_count / 2 + MESH_SPARE;
    if (!options->keep_topology && (guarded || options->error_limit == 0))
        kernel->walk.blocked = ARENA_NEW(arena, blocked_edge, kernel->walk.most_blocked);
    if (options->pass_kind != QEM_MATCHING)
        penalties_open(&kernel->penalties, kernel->most_faces, arena);
    kernel->before_patch = arena_save(arena);
    return load_patch(kernel, guarded);
}

bool kernel_reload_patch(kernel *kernel)
{
    const int64_t closed_edges = kernel->patch.closed_edges;
    const uint32_t candidate_count = kernel->candidates.count; /* which `refused_edges` is a part of */
    if (!kernel_store_patch(kernel))
        return false;
    arena_restore(kernel->scratch, kernel->before_patch);
    const bool loaded = load_patch(kernel, false);
    kernel->patch.closed_edges = closed_edges;
    kernel->candidates.count = candidate_count;
    if (kernel->patch.face_capacity > kernel->most_faces)
        kernel->patch.face_capacity = kernel->most_faces;
    return loaded;
}
