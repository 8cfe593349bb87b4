/* Under limits on angles or lengths, collapses alone soon jam: they leave faces that only just keep the
 * limits, and any further collapse beside one breaks them. So between passes, points slide and edges flip
 * where that improves the poorest faces, and costs no more than the pass's collapses did.
 * After Botsch and Kobbelt, "A remeshing approach to multiresolution modeling", 2004. */
#pragma once
#include "qem/kernel.h"

/* Both take a compact patch and leave it so. The first gives whether it changed anything. */
SIMD_DECLARE(bool, remesh, (kernel * kernel, walk walk));

/* Makes those steps of a logged remeshing, from item `first` on, that still pass the tests. Gives the item
 * after them. `points` is as for list_logged_pass. */
SIMD_DECLARE(uint32_t, repeat_remeshing,
             (kernel * kernel, const collapse_log *log, uint32_t first, local_index *points));
