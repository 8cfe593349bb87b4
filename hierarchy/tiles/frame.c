#include "hierarchy/tiles/frame.h"
#include "hierarchy/tiles/earth.h"
#include "load/inputs.h"
#include "load/load.h"
#include "measure/geometry.h"
#include "merge/up_axis.h"
#include "store/driver.h"
#include <string.h>

/* A mesh whose middle is farther from the ellipsoid is not on the Earth's surface. */
static const double MOST_HEIGHT = 2e4;

typedef struct placer {
    const whittle_files *files;
    const char *code;
    affine to_z_up;
    crs_transformer *crs; /* applied after that; or NULL */
    affine to_frame;      /* applied last */
    affine turn;          /* of directions, through all three */
} placer;

whittle_status frame_check(task *task, const whittle_files *files, const whittle_tiles_options *options)
{
    const double *origin = options->origin;
    if (options->crs && (options->has_origin || files->recenter))
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             "--crs says where the coordinates lie, so it cannot go with %s",
             options->has_origin ? "--origin" : "--recenter");
    if (options->has_origin && !(fabs(origin[0]) <= 90 && fabs(origin[1]) <= 180 && isfinite(origin[2])))
        fail(&task->error, WHITTLE_BAD_OPTIONS,
             "--origin %g,%g,%g: the latitude comes first and runs from -90 to 90, and the longitude from "
             "-180 "
             "to 180",
             origin[0], origin[1], origin[2]);
    if (options->crs && task->comm.rank == 0 && !task_failed(task))
        crs_choose(&(crs_operation){0}, options->crs, NULL, &task->error);
    return collective_status(&task->comm);
}

static whittle_up up_of(const task *task, const whittle_files *files)
{
    for (size_t i = 0; !files->up && i < files->input_count; i++) {
        const format *format = format_of_input(files->inputs[i], &(error_info){0});
        if (input_place(task, files, i) || !format || !format->is_gltf)
            return WHITTLE_UP_Z;
    }
    return files->up ? files->up : WHITTLE_UP_Y;
}

static bool project(task *task, const placer *placer, vertex *vertices, size_t count)
{
    if (placer->crs && !crs_transform(placer->crs, vertices, count))
        fail(&task->error, WHITTLE_BAD_INPUT, "%s: it has points that are no coordinates of %s",
             io_name(placer->files).text, placer->code);
    return !task_failed(task);
}

static void place_chunk(work_unit *unit, void *context)
{
    const placer *placer = context;
    mesh *chunk = &unit->mesh;
    const vertex *end = chunk->vertices + chunk->vertex_count;
    for (vertex *at = chunk->vertices; at < end; at++)
        affine_apply(&placer->to_z_up, at->position, at->position);
    if (!project(unit->task, placer, chunk->vertices, chunk->vertex_count))
        return;
    for (vertex *at = chunk->vertices; at < end; at++)
        affine_apply(&placer->to_frame, at->position, at->position);
    chunk->layout = unit->map->layout;
    affine_place_directions(&placer->turn, chunk->layout, chunk->attributes, chunk->vertex_count);
    double unused[3][3];
    const bool mirrors = affine_for_normals(&placer->turn, unused);
    for (local_index *face = chunk->corners; mirrors && face < chunk->corners + 3 * (size_t)chunk->face_count;
         face += 3) {
        const local_index second = face[1];
        face[1] = face[2];
        face[2] = second;
    }
}

/* Collective. Opens the transformation, takes `center` through it, and sets the turn of directions there. */
static void open_crs(task *task, placer *placer, double center[3], whittle_tiles_report *report)
{
    static const double NUDGE = 0x1p-10; /* fine for degrees, and coarse enough for metres */
    crs_operation operation = {0};
    if (task->comm.rank == 0)
        crs_choose(&operation, placer->code, center, &task->error);
    comm_broadcast(&task->comm, 0, &operation, sizeof operation);
    placer->crs = task_failed(task) ? NULL : crs_open(&operation, &task->error);
    vertex points[4];
    for (int i = 0; i < 12; i++)
        points[i / 3].position[i % 3] = center[i % 3] + (i / 3 == i % 3 ? NUDGE : 0);
    if (!project(task, placer, points, 4))
        return;
    memcpy(center, points[3].position, sizeof points[3].position);
    for (int column = 0; column < 3; column++) {
        double along[3];
        for (int axis = 0; axis < 3; axis++)
            along[axis] = points[column].position[axis] - center[axis];
        normalize3(along);
        for (int axis = 0; axis < 3; axis++)
            placer->turn.rows[axis][column] = along[axis];
    }
    memcpy(report->operation, operation.name, sizeof report->operation);
    report->accuracy = operation.accuracy;
    earth_place_of(center, report->center);
    if (operation.is_outside_area || fabs(report->center[2]) > MOST_HEIGHT)
        task_warn(task,
                  "%s: it lies outside the area or the heights that %s is for; check the system, and --up",
                  io_name(placer->files).text, placer->code);
}

/* To a round number near `center`, so that subtracting it loses nothing. */
static affine shift_to(const double center[3], double extent)
{
    const double step = ldexp(1, ilogb(extent) - 6);
    affine shift = IDENTITY;
    for (int axis = 0; axis < 3; axis++)
        shift.rows[axis][3] = round(center[axis] / step) * step;
    return shift;
}

whittle_status frame_place(affine *root, distributed_mesh *mesh, const whittle_files *files,
                           const whittle_tiles_options *options, whittle_tiles_report *report)
{
    task *task = mesh->task;
    const affine to_y_up = turn_as_matrix(up_of(task, files)), to_z_up = turn_to_z_up(CONTENT_Y_UP);
    placer placer = {files, options->crs, affine_multiply(&to_z_up, &to_y_up), .turn = IDENTITY};
    double center[3];
    for (int axis = 0; axis < 3; axis++)
        center[axis] = mesh->bounds.lower[axis] / 2 + mesh->bounds.upper[axis] / 2;
    affine_apply(&placer.to_z_up, center, center);
    if (options->crs)
        open_crs(task, &placer, center, report);
    earth_place_of(center, report->center);
    /* A tileset that was read may be on the Earth already, and its boxes are tight only along its ground. */
    const bool is_global = options->crs || (!options->has_origin && input_place(task, files, 0) &&
                                            fabs(report->center[2]) < MOST_HEIGHT);
    const affine local = is_global              ? earth_frame_at(report->center)
                         : mesh->layout.doubles ? shift_to(center, box_extent(&mesh->bounds))
                                                : IDENTITY;
    const affine anchor = options->has_origin ? earth_frame_at(options->origin) : IDENTITY,
                 from_frame = affine_multiply(&local, &to_z_up);
    *root = affine_multiply(&anchor, &local);
    affine_invert(&from_frame, &placer.to_frame);
    placer.turn = affine_multiply(&placer.turn, &placer.to_z_up);
    placer.turn = affine_multiply(&placer.to_frame, &placer.turn);
    layout placed = mesh->layout;
    placed.doubles |= is_global;
    map_clusters(mesh, &(cluster_map){place_chunk, &placer, CHUNK_CONSUME, mesh, .layout = &placed});
    crs_close(placer.crs);
    report->is_on_earth = is_global || options->has_origin;
    memset(report->center, 0, sizeof report->center);
    if (report->is_on_earth)
        earth_place_of((double[3]){root->rows[0][3], root->rows[1][3], root->rows[2][3]}, report->center);
    return task->error.status;
}
