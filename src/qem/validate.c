#include "qem/validate.h"
#include <assert.h>

#ifdef NDEBUG
enum { VALIDATING = false };
#else
enum { VALIDATING = true };
#endif

static bool count_validity(const patch *patch, arena *scratch, validity *counts)
{
    const arena_mark mark = arena_save(scratch);
    for (const float4 *at = patch->points; at < patch->points + patch->point_count; at++)
        assert(isfinite((*at)[0]) && isfinite((*at)[1]) && isfinite((*at)[2]));
    mesh view;
    const bool counted = patch_as_mesh(patch, &view, scratch) && validity_count(&view, scratch, counts);
    arena_restore(scratch, mark);
    return counted;
}

void validate_begin(validator *validator, const patch *patch, bool keeps_topology, arena *scratch)
{
    validator->scratch = scratch;
    validator->keeps_topology = keeps_topology;
    if (VALIDATING)
        count_validity(patch, scratch, &validator->last);
}

void validate_pass(validator *validator, const patch *patch, uint32_t cuts)
{
    (void)cuts;
    validity now;
    if (!VALIDATING || !count_validity(patch, validator->scratch, &now))
        return;
    /* Cutting a strip between two boundaries opens two edges. */
    assert(now.open_edges <= validator->last.open_edges + 2 * (uint64_t)cuts);
    assert(now.nonmanifold_edges <= validator->last.nonmanifold_edges);
    assert(now.misoriented_edges <= validator->last.misoriented_edges);
    assert(now.duplicate_faces <= validator->last.duplicate_faces);
    assert(now.degenerate_faces <= validator->last.degenerate_faces);
    assert(!validator->keeps_topology || validator->last.duplicate_faces ||
           validity_euler(&now) == validity_euler(&validator->last));
    validator->last = now;
}
