#include "qem/validate.h"
#include <assert.h>

#ifdef NDEBUG
enum { VALIDATING = false };
#else
enum { VALIDATING = true };
#endif

static bool count(const patch *patch, arena *scratch, soundness *counts)
{
    static const layout bare = {0};
    const arena_mark mark = arena_save(scratch);
    const mesh view = {.layout = &bare,
                       .vertex_count = patch->point_count,
                       .face_count = patch->face_count,
                       .vertices = ARENA_NEW(scratch, vertex, patch->point_count),
                       .corners = patch->corners};
    for (local_index point = 0; view.vertices && point < patch->point_count; point++) {
        const quad at = patch->points[point];
        assert(isfinite(at[0]) && isfinite(at[1]) && isfinite(at[2]));
        view.vertices[point] = (vertex){{at[0], at[1], at[2]}, point};
    }
    const bool counted = view.vertices && soundness_count(&view, scratch, counts);
    arena_restore(scratch, mark);
    return counted;
}

void validate_begin(validator *validator, const patch *patch, arena *scratch)
{
    validator->scratch = scratch;
    if (VALIDATING)
        count(patch, scratch, &validator->last);
}

void validate_pass(validator *validator, const patch *patch)
{
    soundness now;
    if (!VALIDATING || !count(patch, validator->scratch, &now))
        return;
    assert(now.open_edges <= validator->last.open_edges);
    assert(now.nonmanifold_edges <= validator->last.nonmanifold_edges);
    assert(now.misoriented_edges <= validator->last.misoriented_edges);
    assert(now.duplicate_faces <= validator->last.duplicate_faces);
    assert(now.degenerate_faces <= validator->last.degenerate_faces);
    assert(validator->last.duplicate_faces || soundness_euler(&now) == soundness_euler(&validator->last));
    validator->last = now;
}
