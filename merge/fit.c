#include "merge/fit.h"
#include "merge/schedule.h"
#include "mesh/packed.h"
#include "partition/fence.h"
#include "qem/unchecked_try.h"
#include <math.h>

/* A refinement takes 1 to 2% off the mean error, for time that goes with the result's size. After a mild
 * reduction a second one would be a tenth of the run. */
int fit_refinements(double density)
{
    return density < FIT_LEVEL / 2 ? 1 : 2;
}

typedef struct dense_bin {
    const distributed_mesh *dense;
    uint64_t bin;
    const band *band; /* or NULL */
} dense_bin;

/* The submeshes are only sampled, so they need no joining. */
static void fit_to_submeshes(mesh *cluster, const qem_options *kernel, const void *context, arena *scratch)
{
    const distributed_mesh *dense = ((const dense_bin *)context)->dense;
    const uint64_t bin = ((const dense_bin *)context)->bin;
    const band *band = ((const dense_bin *)context)->band;
    const arena_mark outer = arena_save(scratch);
    size_t count = 0;
    const keyed *tickets = store_tickets(dense->meshes, bin, scratch, &count);
    uint64_t dense_faces = 0;
    for (size_t i = 0; i < count; i++) {
        const packed_header *header = store_fetch(dense->meshes, bin, tickets[i], sizeof *header, scratch);
        dense_faces += header ? header->face_count : 0;
    }
    const double density = (double)dense_faces / fmax((band ? band->cluster : cluster)->face_count, 1);
    fit *fit = fit_begin(cluster, kernel, dense_faces, density, scratch);
    for (size_t i = 0; fit && i < count; i++) {
        const arena_mark mark = arena_save(scratch);
        const void *packed = store_fetch(dense->meshes, bin, tickets[i], SIZE_MAX, scratch);
        mesh submesh;
        if (packed && mesh_unpack(&submesh, &dense->layout, packed, scratch)) {
            if (band)
                band_filter(band, &submesh);
            fit_add(fit, &submesh, scratch);
        }
        arena_restore(scratch, mark);
    }
    if (fit)
        fit_finish(fit, band ? 0 : fit_refinements(density), scratch);
    arena_restore(scratch, outer);
}

void fit_to_bin(mesh *cluster, band *band, const distributed_mesh *dense, uint64_t bin,
                const qem_options *kernel, arena *scratch)
{
    /* Few of a band's points move, so testing each move costs less than testing the result. */
    if (band)
        fit_to_submeshes(&band->mesh, kernel, &(dense_bin){dense, bin, band}, scratch);
    else
        work_without_crossings(cluster, kernel, fit_to_submeshes, &(dense_bin){dense, bin, NULL}, scratch);
}

typedef struct fitter {
    const distributed_mesh *dense;
    qem_options kernel;
} fitter;

static void fit_inside(work_unit *unit, void *context)
{
    fitter *fitter = context;
    fitter->kernel.surroundings = fence_in(fitter->kernel.fence, unit);
    fit_to_bin(&unit->mesh, NULL, fitter->dense, unit->order, &fitter->kernel, unit->scratch);
    for (vertex *at = unit->mesh.vertices; at < unit->mesh.vertices + unit->mesh.vertex_count; at++)
        at->tag |= at->tag & VERTEX_LOCKED ? VERTEX_UNFITTED : 0;
}

static void fit_band(work_unit *unit, void *context)
{
    fitter *fitter = context;
    fitter->kernel.surroundings = fence_in(fitter->kernel.fence, unit);
    band *band = band_extract(&unit->mesh, fitter->kernel.fence, unit->scratch);
    if (band)
        fit_to_bin(&unit->mesh, band, fitter->dense, unit->order, &fitter->kernel, unit->scratch);
    if (band && !task_failed(unit->task))
        band_apply(band);
}

whittle_status fit_clusters(distributed_mesh *mesh, const distributed_mesh *dense, qem_options kernel,
                            bool only_borders)
{
    return map_clusters(mesh, &(cluster_map){only_borders ? fit_band : fit_inside, &(fitter){dense, kernel},
                                             CHUNK_CONSUME, mesh, .shows_progress = true, .is_saved = true});
}
