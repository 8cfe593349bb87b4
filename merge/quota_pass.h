/* The final global pass over a result too large for one rank: it ends on the target by quotas. */
#pragma once
#include "merge/tally.h"

/* Collective. Each cluster becomes one chunk, on its rank. The mesh then has `target` triangles or up to two
 * fewer, or more if the clusters run out of collapses. Best when a fifth or less must go. Adds to the
 * kernel's tally. */
whittle_status run_quota_pass(distributed_mesh *clusters, qem_options kernel, uint64_t target);
