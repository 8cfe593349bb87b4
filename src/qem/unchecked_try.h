/* Work on a dense mesh, and the fit, seldom make faces cross, and testing their result takes a tenth of the
 * time that testing each step does. So they are tried without those tests first. */
#pragma once
#include "qem/qem.h"

typedef void cluster_work(mesh *cluster, const qem_options *options, const void *context, arena *scratch);

/* Does the work once if the options have no surroundings. Else it may do it several times, each from the
 * start, and keeps the first result in which no new faces cross. */
void work_without_crossings(mesh *cluster, const qem_options *options, cluster_work *work,
                            const void *context, arena *scratch);

/* The kernel's passes, likewise, for options with surroundings and no error limit. */
void run_passes_without_crossings(mesh *cluster, const qem_options *options, arena *scratch);
