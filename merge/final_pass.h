/* The final global pass: on one rank if the mesh is small enough, and otherwise by quotas. */
#pragma once
#include "merge/tally.h"

/* The most triangles that one rank finishes alone. The budget must hold them. A quarter of this, and four
 * times as many, changed the mean error by under 2%. */
enum { FINAL_PASS_TRIANGLES = 1 << 17 };
/* The same for a run that nothing holds back from its target, where borders cost less. A quarter of this
 * added 1 to 2% to the mean error of small scans. */
enum { PLAIN_FINAL_PASS_TRIANGLES = 1 << 15 };

/* Collective. Takes the one cluster of `whole` to the target, and fits it: to the one cluster of `dense` if
 * that is open, else to a level of its own. Adds to the kernel's tally. */
whittle_status run_final_pass(distributed_mesh *whole, const distributed_mesh *dense, qem_options kernel,
                              uint64_t target);

/* Collective. Each cluster becomes one chunk of `result`, on its rank; that may be `clusters`. It then has
 * `target` triangles or up to two fewer, or more if the clusters run out of collapses. Best when about half
 * or less must go. Adds to the kernel's tally. */
whittle_status run_quota_pass(distributed_mesh *clusters, distributed_mesh *result, qem_options kernel,
                              uint64_t target);
