#include "merge/quantize.h"
#include "merge/snap.h"
#include "partition/scatter.h"
#include <string.h>

/* The coarsest grid has 2^14 steps or more across the mesh, as other encoders have by default. With under
 * 2^21, both codecs hold a coordinate exactly. */
enum { LEAST_BITS = 14, MOST_BITS = 20 };

typedef struct grid_search {
    double step, finest, tolerance;
    layout wide; /* with room for what snap_to_grid keeps */
} grid_search;

/* To the map's layout, which has the same words and then more or fewer. New ones are 0. */
static bool copy_resized(work_unit *unit, const mesh *original)
{
    const layout *layout = unit->map->layout;
    const uint32_t kept = layout->width < original->layout->width ? layout->width : original->layout->width;
    return mesh_copy_as(&unit->mesh, original, layout, kept, unit->scratch);
}

static void drop_remainders(work_unit *unit, void *context)
{
    (void)context;
    const mesh original = unit->mesh;
    copy_resized(unit, &original);
}

/* Halves the step until the cluster passes, or could with other points locked. */
static void snap_cluster(work_unit *unit, void *context)
{
    grid_search *search = context;
    const mesh original = unit->mesh;
    const arena_mark mark = arena_save(unit->scratch);
    for (; search->step >= search->finest && copy_resized(unit, &original); search->step /= 2) {
        const snap_result result = snap_to_grid(&unit->mesh, search->step, unit->scratch);
        unit->totals = (unit_totals){{!result.is_sound}, result.moved};
        if ((result.is_sound || result.needs_locked) && result.moved <= search->tolerance)
            return;
        arena_restore(unit->scratch, mark);
    }
    unit->mesh.face_count = 0;
}

static void snap_again(work_unit *unit, void *context)
{
    const grid_search *search = context;
    const snap_result result = snap_to_grid(&unit->mesh, search->step, unit->scratch);
    unit->totals = (unit_totals){{!result.is_sound}, result.moved};
}

/* Collective. False if the search has moved on to a finer step. */
static bool try_step(distributed_mesh *clusters, grid_search *search, distributed_mesh *snapped,
                     rounding *rounding)
{
    task *task = clusters->task;
    const double tried = search->step;
    cluster_map map = {snap_cluster, search, CHUNK_KEEP, .result = snapped, .layout = &search->wide};
    map_clusters(clusters, &map);
    double negated = -search->step;
    comm_max_real(&task->comm, &negated, 1);
    search->step = -negated;
    if (search->step != tried || task_failed(task))
        return false;
    if (map.totals.sums[0]) {
        scatter_into_clusters(snapped, 1);
        map = (cluster_map){snap_again, search, CHUNK_CONSUME, .result = snapped};
        map_clusters(snapped, &map);
    }
    rounding->moved = map.totals.largest;
    if (!map.totals.sums[0] && rounding->moved <= search->tolerance &&
        (!rounding->accepts || rounding->accepts(rounding->context, snapped)))
        return true;
    search->step /= 2;
    return false;
}

double quantize_positions(distributed_mesh *clusters, rounding *rounding)
{
    task *task = clusters->task;
    double extent = 0;
    for (int axis = 0; axis < 3; axis++)
        extent = fmax(extent, clusters->bounds.upper[axis] - clusters->bounds.lower[axis]);
    grid_search search = {.tolerance = rounding->tolerance, .wide = clusters->layout};
    /* meshopt's exponents run from -100 to 100. */
    if (extent > 0x1p-70 && extent < 0x1p100 &&
        layout_add(&search.wide, ATTRIBUTE_FIELD, "remainder", SCALAR_FLOAT32, REMAINDER_WORDS))
        search.step = ldexp(1, ilogb(extent) - LEAST_BITS);
    search.finest = ldexp(search.step, LEAST_BITS - MOST_BITS);
    /* A sliver may survive one grid and not the next, so all clusters must pass the same one. Every step that
     * is passed over has failed somewhere, so the result does not depend on the ranks. */
    distributed_mesh snapped = {0};
    bool found = false;
    while (!found && search.step > 0 && search.step >= search.finest && !task_failed(task))
        found = try_step(clusters, &search, &snapped, rounding);
    const layout narrow = clusters->layout;
    if (found)
        map_clusters(&snapped, &(cluster_map){drop_remainders, .access = CHUNK_CONSUME, .result = clusters,
                                              .layout = &narrow});
    else
        rounding->moved = 0;
    distributed_close(&snapped);
    return found ? search.step : 0;
}
