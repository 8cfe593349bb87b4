#include "merge/own_frames.h"
#include "io/gltf/kept.h"
#include "measure/geometry.h"
#include "merge/up_axis.h"
#include "mesh/influences.h"
#include "mesh/rounding.h"
#include "store/driver.h"
#include <float.h>
#include <string.h>

/* A mesh's grid has at least 2^14 steps across it, as in quantize.c. Both codecs hold 2^22 steps exactly. */
static const double COARSEST_STEP = 0x1p-14, FINEST_STEP = 0x1p-22;
/* The farthest that rounding moves a point, in steps. */
static const double ROUNDING_REACH = 0.8661;

static void strip_chunk(work_unit *unit, void *scene)
{
    mesh *chunk = &unit->mesh;
    for (local_index v = 0; scene && v < chunk->vertex_count; v++)
        for (int axis = 0; axis < 3; axis++)
            chunk->vertices[v].position[axis] -= mesh_of_vertex(scene, chunk, v)->shift[axis];
    chunk->layout = unit->map->layout;
}

whittle_status copy_shape(distributed_mesh *shape, distributed_mesh *mesh, const kept_scene *scene)
{
    const layout bare = {.doubles = mesh->layout.doubles};
    return map_clusters(mesh, &(cluster_map){strip_chunk, (void *)scene, CHUNK_KEEP, shape, .layout = &bare});
}

typedef struct own_frame {
    affine inverse;
    double noise; /* what the way there and back adds to a coordinate of 0 */
    bool mirrors;
} own_frame;

typedef struct returner {
    const kept_scene *scene;
    own_frame *frames;
    double (
        *extremes)[2]; /* for each mesh: its least height of a face, negated; and its largest coordinate */
} returner;

static own_frame own_frame_of(const kept_mesh *mesh)
{
    own_frame own;
    double unused[3][3], reach = 0;
    affine_invert(&mesh->frame, &own.inverse);
    own.mirrors = affine_for_normals(&mesh->frame, unused);
    for (int axis = 0; axis < 3; axis++)
        reach = fmax(reach, fmax(mesh->bounds.upper[axis], -mesh->bounds.lower[axis]) +
                                fabs(mesh->shift[axis]) + fabs(mesh->frame.rows[axis][3]));
    own.noise = affine_is_identity(&mesh->frame) && mesh->shift[0] == 0
                    ? 0
                    : 16 * DBL_EPSILON * reach * affine_stretch(&own.inverse);
    return own;
}

/* Blending has left the tangent off the plane of its normal. */
static void square_tangent(attribute_word *tangent, const attribute_word *normal)
{
    double up[3] = {normal[0].real, normal[1].real, normal[2].real}, along[3];
    normalize3(up);
    const double lean = up[0] * tangent[0].real + up[1] * tangent[1].real + up[2] * tangent[2].real;
    for (int axis = 0; axis < 3; axis++)
        along[axis] = tangent[axis].real - lean * up[axis];
    if (normalize3(along) < 1e-6)
        perpendicular3(up, along);
    for (int axis = 0; axis < 3; axis++)
        tangent[axis].real = (float)along[axis];
}

/* A run of vertices of one part. */
static void return_vertices(const returner *returner, mesh *chunk, local_index first, local_index end)
{
    const kept_part *part = &returner->scene->parts[vertex_part(chunk, first)];
    const own_frame *own = &returner->frames[part->mesh];
    const layout *layout = chunk->layout;
    const attribute *normal = layout_find(layout, ATTRIBUTE_NORMAL, NULL),
                    *tangent = layout_find(layout, ATTRIBUTE_TANGENT, NULL),
                    *influences = layout_find(layout, ATTRIBUTE_INFLUENCES, NULL);
    affine_place_vectors(&own->inverse, layout, mesh_row(chunk, first), end - first);
    if (normal && !affine_is_identity(&own->inverse))
        affine_place_normals(&own->inverse, &mesh_row(chunk, first)[normal->offset].real, layout->width,
                             end - first);
    influence_sum sum;
    sum.count = 0;
    for (local_index v = first; v < end; v++) {
        double *position = chunk->vertices[v].position;
        attribute_word *row = mesh_row(chunk, v);
        for (int axis = 0; axis < 3; axis++)
            position[axis] -= returner->scene->meshes[part->mesh].shift[axis];
        affine_apply(&own->inverse, position, position);
        for (int axis = 0; axis < 3; axis++)
            position[axis] = fabs(position[axis]) < own->noise ? 0 : round_to_float(position[axis]);
        if (normal && tangent)
            square_tangent(row + tangent->offset, row + normal->offset);
        if (part->influence_sets && INFLUENCES_PER_SET * part->influence_sets < influences->width) {
            influences_add_words(&sum, row + influences->offset, influences->width, 1);
            influences_store(&sum, row + influences->offset, INFLUENCES_PER_SET * part->influence_sets);
        }
    }
}

static void note_extremes(double extremes[2], const mesh *chunk, size_t face)
{
    double longest = 0;
    for (size_t corner = 0; corner < 3; corner++) {
        const double *at = corner_position(chunk, face, corner);
        longest = fmax(longest, distance3(at, corner_position(chunk, face, (corner + 1) % 3)));
        extremes[1] = fmax(extremes[1], fmax(fabs(at[0]), fmax(fabs(at[1]), fabs(at[2]))));
    }
    const double area = face_area(chunk, face);
    if (area > 0)
        extremes[0] = fmax(extremes[0], -2 * area / longest);
}

static void return_chunk(work_unit *unit, void *context)
{
    const returner *returner = context;
    mesh *chunk = &unit->mesh;
    for (local_index first = 0, end = 0; first < chunk->vertex_count; first = end) {
        while (end < chunk->vertex_count && vertex_part(chunk, end) == vertex_part(chunk, first))
            end++;
        return_vertices(returner, chunk, first, end);
    }
    for (size_t face = 0; face < chunk->face_count; face++) {
        local_index *corners = chunk->corners + 3 * face, second = corners[1];
        const uint32_t number = mesh_number(returner->scene, chunk, *corners);
        if (returner->frames[number].mirrors)
            corners[1] = corners[2], corners[2] = second;
        if (returner->extremes)
            note_extremes(returner->extremes[number], chunk, face);
    }
    chunk->layout = unit->map->layout;
}

/* Under a quarter of the least height, so no face loses its area or turns over. */
static double step_of_mesh(const kept_mesh *mesh, const double extremes[2], double tolerance)
{
    const double stretch = affine_stretch(&mesh->frame),
                 most = fmin(fmin(COARSEST_STEP * box_extent(&mesh->bounds), tolerance / ROUNDING_REACH) /
                                 stretch,
                             -extremes[0] / 4);
    return most > 0x1p-90 && most < 0x1p90 && !mesh->is_pinned ? ldexp(1, ilogb(most)) : 0;
}

/* Meshes that meet would round apart unless they have one frame and one grid. They otherwise keep their
 * floats. */
static void choose_steps(const kept_scene *scene, double (*extremes)[2], rounding *rounding, double *steps)
{
    for (uint32_t i = 0; i < scene->mesh_count; i++) {
        const kept_mesh *mesh = &scene->meshes[i];
        bool is_alike = true;
        for (int k = 0; k < 12; k++)
            is_alike &= mesh->frame.rows[k / 4][k % 4] == scene->meshes[mesh->body].frame.rows[k / 4][k % 4];
        steps[i] = mesh->copies && is_alike ? step_of_mesh(mesh, extremes[i], rounding->tolerance) : 0;
        steps[mesh->body] = fmin(steps[mesh->body], steps[i]);
        extremes[mesh->body][1] = fmax(extremes[mesh->body][1], extremes[i][1]);
    }
    for (uint32_t i = 0; i < scene->mesh_count; i++) {
        const uint32_t body = scene->meshes[i].body;
        steps[i] = steps[body] > FINEST_STEP * extremes[body][1] ? steps[body] : 0;
        rounding->moved =
            fmax(rounding->moved, ROUNDING_REACH * steps[i] * affine_stretch(&scene->meshes[i].frame));
    }
}

/* NULL for none. */
static const affine *move_of_scene(const output *output, const extras *extras)
{
    affine move = turn_as_matrix(output->options->up);
    double shift[3];
    for (int axis = 0; axis < 3; axis++)
        shift[axis] = extras->scene->origin[axis] - extras->offset[axis];
    if (affine_is_identity(&move) && dot3(extras->offset, extras->offset) == 0)
        return NULL;
    for (int axis = 0; axis < 3; axis++)
        move.rows[axis][3] = dot3(move.rows[axis], shift) + 0.0;
    return arena_copy(&output->task->scratch, &move, 1, sizeof move);
}

whittle_status return_to_own_frames(output *output, distributed_mesh *mesh, const extras *extras,
                                    rounding *rounding)
{
    task *task = mesh->task;
    const kept_scene *scene = extras->scene;
    double *steps = rounding ? ARENA_NEW(&task->scratch, double, scene->mesh_count) : NULL;
    output->mesh_steps = steps;
    output->scene_move = move_of_scene(output, extras);
    const arena_mark mark = arena_save(&task->scratch);
    returner returner = {scene, ARENA_NEW(&task->scratch, own_frame, scene->mesh_count),
                         rounding ? arena_take(&task->scratch, scene->mesh_count, sizeof(double[2])) : NULL};
    for (uint32_t i = 0; i < scene->mesh_count && !task_failed(task); i++) {
        returner.frames[i] = own_frame_of(&scene->meshes[i]);
        if (rounding)
            memcpy(returner.extremes[i], (double[2]){-INFINITY, 0}, sizeof *returner.extremes);
    }
    layout floats = mesh->layout;
    floats.doubles = false;
    map_clusters(mesh, &(cluster_map){return_chunk, &returner, CHUNK_CONSUME, mesh, .layout = &floats});
    if (rounding)
        comm_max_real(&task->comm, (double *)returner.extremes, 2 * (size_t)scene->mesh_count);
    if (rounding && !task_failed(task))
        choose_steps(scene, returner.extremes, rounding, steps);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
