#include "qem/shadow.h"

bool shadow_update_neighbours(shadow_caster *caster, arena *arena)
{
    local_index *across = caster->across = patch_opposite_corners(caster->patch, arena);
    for (uint32_t corner = 0, end = across ? 4 * caster->patch->face_count : 0; corner < end; corner++)
        across[corner] = (across[corner] == NO_INDEX ? corner : across[corner]) / 4;
    return across;
}
