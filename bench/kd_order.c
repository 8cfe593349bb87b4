/* Preloaded in place of METIS, to measure what that gains. It ignores the edges, and cuts the nodes' order,
 * which is the k-d tree's, into runs of equal weight. */
#include <metis.h>

int METIS_PartGraphRecursive(idx_t *nodes, idx_t *constraints, idx_t *edge_start, idx_t *neighbours,
                             idx_t *weights, idx_t *sizes, idx_t *edge_weights, idx_t *parts, real_t *shares,
                             real_t *tolerances, idx_t *options, idx_t *cut, idx_t *part_of)
{
    double total = 0, sum = 0;
    for (idx_t node = 0; node < *nodes; node++)
        total += weights[node];
    for (idx_t node = 0; node < *nodes; sum += weights[node++])
        part_of[node] = (idx_t)((sum + weights[node] / 2.0) * *parts / total);
    return METIS_OK;
}
