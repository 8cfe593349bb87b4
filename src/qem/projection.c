#include "qem/projection.h"

bool projection_update_neighbours(projector *projector, arena *arena)
{
    local_index *across = projector->across = patch_opposite_corners(projector->patch, arena);
    for (uint32_t corner = 0, end = across ? 4 * projector->patch->face_count : 0; corner < end; corner++)
        across[corner] = (across[corner] == NO_INDEX ? corner : across[corner]) / 4;
    return across;
}
