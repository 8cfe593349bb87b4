#include "qem/open_checks.h"

bool open_checks(patch *patch, const mesh *mesh, const qem_options *options, arena *arena)
{
    (void)patch, (void)mesh, (void)options;
    return !arena_failed(arena);
}
