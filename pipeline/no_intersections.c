#include "pipeline/no_intersections.h"
#include "checkpoint/checkpoint.h"
#include "io/formats.h"
#include "load/load.h"
#include "measure/geometry.h"
#include "merge/own_frames.h"
#include "merge/up_axis.h"
#include "mesh/rounding.h"
#include <inttypes.h>

/* What an output makes of a position. */
typedef enum position_form {
    FORM_SAME,
    FORM_DECIMAL, /* digits that give a float back, but another double */
    FORM_FLOAT,
    FORM_FLOAT_OFFSET /* from an origin, where the mesh lies far out */
} position_form;

static position_form form_of(const whittle_files *files)
{
    const format *format = files->output_meshes ? NULL : format_of_output(files->output, &(error_info){0});
    if (!format)
        return FORM_SAME;
    if (format->is_gltf)
        return FORM_FLOAT_OFFSET;
    if (path_has_extension(files->output, ".stl"))
        return FORM_FLOAT;
    return path_has_extension(files->output, ".obj") || path_has_extension(files->output, ".off")
               ? FORM_DECIMAL
               : FORM_SAME;
}

uint64_t promise_check_options(task *task, const whittle_files *files, const whittle_simplify_options *levels,
                               size_t count, uint64_t hash)
{
    for (size_t i = 1; i < count; i++)
        if (levels[i].no_intersections && !levels[i - 1].no_intersections)
            fail(&task->error, WHITTLE_BAD_OPTIONS,
                 "level %zu allows no intersections, so the levels before it must allow none too", i);
    if (levels->no_intersections && keeps_scene(files))
        fail(
            &task->error, WHITTLE_BAD_OPTIONS,
            "%s: --no-intersections cannot hold for a scene, whose meshes are simplified apart and may move; "
            "add --flatten",
            files->inputs[0]);
    const position_form form = form_of(files);
    for (size_t i = 0; i < count && levels[i].no_intersections; i++)
        hash = checkpoint_hash(hash, &form, sizeof form);
    return hash;
}

/* Where the glTF writer is sure to take an origin near the middle, the step whose multiples are all floats
 * within twice the mesh's reach of that. Else 0: plain floats then lose at most a bit more than the writer's.
 */
static double grid_for_offsets(const box *bounds)
{
    double distance = 0;
    for (int axis = 0; axis < 3; axis++)
        distance = fmax(distance, fabs(bounds->lower[axis] / 2 + bounds->upper[axis] / 2));
    const double reach = box_extent(bounds) / 2;
    return distance > 8 * reach && reach > 0x1p-100 ? ldexp(1, ilogb(1.5 * reach) + 1 - 24) : 0;
}

static void round_chunk(work_unit *unit, void *context)
{
    const double grid = ((const crossing_promise *)context)->grid;
    mesh *chunk = &unit->mesh;
    chunk->layout = unit->map->layout;
    for (vertex *at = chunk->vertices; at < chunk->vertices + chunk->vertex_count; at++) {
        const vertex was = *at;
        for (int axis = 0; axis < 3; axis++)
            at->position[axis] = grid > 0                 ? on_grid(was.position[axis], grid)
                                 : chunk->layout->doubles ? was.position[axis]
                                                          : round_to_float(was.position[axis]);
        unit->totals.largest = fmax(unit->totals.largest, distance3(was.position, at->position));
    }
    chunk->error += unit->totals.largest;
}

whittle_status promise_open(crossing_promise *promise, const whittle_files *files, size_t levels,
                            distributed_mesh *input)
{
    task *task = input->task;
    promise->files = files;
    const position_form form = form_of(files);
    const bool rounds = input->layout.doubles && (form == FORM_FLOAT || form == FORM_FLOAT_OFFSET);
    progress_stage(task, "crossings", task->progress.to);
    if (rounds || levels > 1)
        find_crossings_in(&promise->sites, input, NULL);
    if (!rounds && (input->layout.doubles || form != FORM_DECIMAL))
        return task->error.status;
    promise->grid = form == FORM_FLOAT_OFFSET ? grid_for_offsets(&input->bounds) : 0;
    layout layout = input->layout;
    layout.doubles = form == FORM_DECIMAL || promise->grid > 0;
    cluster_map map = {round_chunk, promise, CHUNK_CONSUME, input, .layout = &layout};
    map_clusters(input, &map);
    promise->has_rounded = map.totals.largest > 0;
    return task->error.status;
}

void promise_close(crossing_promise *promise)
{
    store_destroy(promise->sites.faces);
    promise->sites.faces = NULL;
}

/* The faces that cross away from the sites. Their store is gone. */
static crossings new_crossings(const crossing_promise *promise, distributed_mesh *mesh)
{
    crossings found;
    find_crossings_in(&found, mesh, &promise->sites);
    store_destroy(found.faces);
    found.is_complete &= promise->sites.is_complete;
    return found;
}

/* The writer has turned the mesh upright, and the sites are where they were. */
static bool accepts_rounded(const void *context, distributed_mesh *rounded)
{
    static const whittle_up opposites[] = {[WHITTLE_UP_X] = WHITTLE_UP_MINUS_X,
                                           [WHITTLE_UP_MINUS_X] = WHITTLE_UP_X,
                                           [WHITTLE_UP_Z] = WHITTLE_UP_MINUS_Z,
                                           [WHITTLE_UP_MINUS_Z] = WHITTLE_UP_Z,
                                           [WHITTLE_UP_MINUS_Y] = WHITTLE_UP_MINUS_Y};
    const crossing_promise *promise = context;
    distributed_mesh shape = {0};
    copy_shape(&shape, rounded, NULL);
    turn_to_y_up(&shape, opposites[promise->files->up]);
    const crossings found = new_crossings(promise, &shape);
    distributed_close(&shape);
    return found.is_complete && !found.count;
}

/* Each step has been tested, so only the rounding of faces that no step changed can fail here. */
whittle_status promise_verify(crossing_promise *promise, distributed_mesh *result, const char *output,
                              rounding *rounding)
{
    task *task = result->task;
    rounding->accepts = accepts_rounded;
    rounding->context = promise;
    progress_stage(task, "crossings", task->progress.to);
    const crossings found = new_crossings(promise, result);
    if (!found.is_complete && promise->has_rounded)
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: --no-intersections cannot be kept: too many faces overlap to test their rounding to this "
             "format's floats; write .ply or .h5",
             output);
    else if (found.count && promise->has_rounded)
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: --no-intersections cannot be kept: rounding to this format's floats makes %" PRIu64
             " faces cross; write .ply or .h5",
             output, found.count);
    else if (found.count && promise->sites.is_complete)
        fail(&task->error, WHITTLE_BAD_INPUT,
             "%s: --no-intersections was not kept: %" PRIu64 " faces have come to cross", output,
             found.count);
    return task->error.status;
}
