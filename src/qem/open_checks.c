#include "qem/open_checks.h"
#include "qem/crossing_check.h"
#include "qem/quality.h"

bool open_checks(patch *patch, const mesh *mesh, const qem_options *options, arena *arena)
{
    if (options->surroundings)
        add_crossing_check(patch, mesh, options, arena);
    add_quality_check(patch, mesh, options, arena);
    return !arena_failed(arena);
}
