/* The end of a run: the final global pass on a mesh small enough for one rank, and the fit. */
#pragma once
#include "qem/qem.h"
#include "team/clusters.h"
#include "team/pieces.h"

/* The most triangles that one rank finishes alone. */
enum { FINAL_PASS_TRIANGLES = 1 << 17 };

/* Both are collective and agree inside. They open `result`, which the caller closes. */

/* Stitches the one cluster of `whole`, takes it to the target, and fits it: to `dense` if that is not NULL,
 * else to a level of its own. */
whittle_status finish_whole(const cluster_set *whole, store *dense, qem_options kernel, uint64_t target,
                            piece_set *result);

/* Fits each piece of `landed`, which it consumes, to the bin of `dense` that its cluster had. */
whittle_status finish_pieces(piece_set *landed, store *dense, qem_options kernel, piece_set *result);
