#include "merge/quantize.h"
#include "merge/snap.h"
#include "store/driver.h"

/* The coarsest grid has 2^14 steps or more across the mesh, as other encoders have by default. With under
 * 2^21, both codecs hold a coordinate exactly. */
enum { LEAST_BITS = 14, MOST_BITS = 20 };

typedef struct grid_search {
    double step, finest, tolerance;
} grid_search;

/* Halves the step until the cluster passes. */
static void snap_cluster(work_unit *unit, void *context)
{
    grid_search *search = context;
    const mesh original = unit->mesh;
    const arena_mark mark = arena_save(unit->scratch);
    for (; search->step >= search->finest && mesh_copy(&unit->mesh, &original, unit->scratch);
         search->step /= 2) {
        unit->totals.largest = snap_to_grid(&unit->mesh, search->step, unit->scratch);
        if (isfinite(unit->totals.largest) && unit->totals.largest <= search->tolerance)
            return;
        arena_restore(unit->scratch, mark);
    }
    unit->mesh.face_count = 0;
}

double quantize_positions(distributed_mesh *clusters, rounding *rounding)
{
    task *task = clusters->task;
    double extent = 0;
    for (int axis = 0; axis < 3; axis++)
        extent = fmax(extent, clusters->bounds.upper[axis] - clusters->bounds.lower[axis]);
    rounding->moved = 0;
    if (!(extent > 0x1p-70 && extent < 0x1p100)) /* meshopt's exponents run from -100 to 100 */
        return 0;
    grid_search search = {ldexp(1, ilogb(extent) - LEAST_BITS), ldexp(1, ilogb(extent) - MOST_BITS),
                          rounding->tolerance};
    /* A sliver may survive one grid and not the next, so all clusters must pass the same one. Every step that
     * is passed over has failed somewhere, so the result does not depend on the ranks. */
    while (search.step >= search.finest && !task_failed(task)) {
        const double tried = search.step;
        distributed_mesh snapped = {0};
        cluster_map map = {snap_cluster, &search, CHUNK_KEEP, .result = &snapped};
        map_clusters(clusters, &map);
        double negated = -search.step;
        comm_max_real(&task->comm, &negated, 1);
        search.step = -negated;
        if (search.step == tried && !task_failed(task)) {
            distributed_replace(clusters, &snapped);
            rounding->moved = map.totals.largest;
            return tried;
        }
        distributed_close(&snapped);
    }
    return 0;
}
