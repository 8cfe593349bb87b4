#include "qem/bounded.h"
#include "qem/passes.h"
#include "qem/unchecked_try.h"

qem_options qem_defaults(void)
{
    return (qem_options){.pass_kind = QEM_ACCURATE,
                         .limit = NO_COST_LIMIT,
                         .color_weight = 0.25f,
                         .normal_weight = 0.1f,
                         .texture_weight = 0.5f,
                         .crease_angle = 120};
}

bool qem_simplify(mesh *cluster, const qem_options *options, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    if (options->error_limit == 0 && options->surroundings)
        run_passes_without_crossings(cluster, options, scratch);
    else if (options->error_limit == 0)
        run_passes(cluster, options, scratch);
    else
        simplify_within_limit(cluster, options, scratch);
    arena_restore(scratch, mark);
    return !arena_failed(scratch);
}
