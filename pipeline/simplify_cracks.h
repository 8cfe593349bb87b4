/* Closing the cracks of a whole mesh, before it is simplified. */
#pragma once
#include "pipeline/simplify_options.h"

/* Collective; agrees inside. Replaces `mesh`, and gives the number of joins. */
uint64_t join_cracks(piece_set *mesh, const simplify_goal *goal);
