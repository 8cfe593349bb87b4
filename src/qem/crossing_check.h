/* Refuses the steps that would make faces cross. Where the input's faces crossed, a step may leave crossings,
 * but no more than it takes away. */
#pragma once
#include "qem/checks.h"

/* For a patch that was just loaded from `mesh`. A failure shows in the arena. */
void add_crossing_check(patch *patch, const mesh *mesh, const qem_options *options, arena *arena);

/* The same test for a cut, which replaces the faces at some places of the patch's `corners`, and adds any
 * further ones to its end. New points have names from the patch's `point_count` on. A cut that is accepted
 * must be made. True for a patch without this check. */
bool crossing_check_accepts(const patch *patch, const local_index *replaced, uint32_t replaced_count,
                            const step_face *faces, uint32_t count);
