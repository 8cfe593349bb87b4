/* Fitting a result to a denser level of the same surface. */
#pragma once
#include "qem/band.h"
#include "qem/qem.h"
#include "store/driver.h"

/* How often a fit to a level that is `density` times as dense is refined. */
int fit_refinements(double density);

/* Fits all of the cluster, or only its band if that is not NULL, to the submeshes in a bin of `dense`. */
void fit_to_bin(mesh *cluster, band *band, const distributed_mesh *dense, uint64_t bin,
                const qem_options *kernel, arena *scratch);

/* Collective. A result too large for one rank is fitted in two steps: first in the clusters that met the
 * target, and then `only_borders`, the points that those had locked, in new ones. `dense` is in the same
 * clusters. */
whittle_status fit_clusters(distributed_mesh *mesh, const distributed_mesh *dense, qem_options kernel,
                            bool only_borders);
