#include "load/scene.h"
#include "partition/partition.h"
#include "store/driver.h"
#include <float.h>

/* The smallest cell is this many halvings below the largest, so that 2^21 cells can be numbered in 64 bits.
 */
enum { MOST_HALVINGS = 14 };

static void measure_chunk(work_unit *unit, void *context)
{
    for (local_index v = 0; v < unit->mesh.vertex_count; v++)
        box_include(&mesh_of_vertex(context, &unit->mesh, v)->bounds, unit->mesh.vertices[v].position);
}

static bool has_points(const box *bounds)
{
    return bounds->lower[0] <= bounds->upper[0];
}

static void include_placed(box *all, const box *bounds, const affine *placement)
{
    for (int corner = 0; corner < 8; corner++) {
        double point[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = (corner >> axis & 1 ? bounds->upper : bounds->lower)[axis];
        affine_apply(placement, point, point);
        box_include(all, point);
    }
}

whittle_status scene_measure(kept_scene *scene, distributed_mesh *mesh)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    box *negated = ARENA_NEW(&task->scratch, box, scene->mesh_count); /* the lower corners are */
    for (uint32_t i = 0; i < scene->mesh_count; i++)
        scene->meshes[i].bounds = box_empty();
    map_clusters(mesh, &(cluster_map){measure_chunk, scene, .access = CHUNK_KEEP});
    for (uint32_t i = 0; negated && i < scene->mesh_count; i++) {
        negated[i] = scene->meshes[i].bounds;
        for (int axis = 0; axis < 3; axis++)
            negated[i].lower[axis] *= -1;
    }
    comm_max_real(&task->comm, (double *)negated, 6 * (size_t)scene->mesh_count);
    scene->bounds = box_empty();
    for (uint32_t i = 0; negated && i < scene->mesh_count; i++) {
        kept_mesh *own = &scene->meshes[i];
        own->bounds = negated[i];
        for (int axis = 0; axis < 3; axis++)
            own->bounds.lower[axis] *= -1;
        for (uint32_t k = 0; k < own->placement_count && has_points(&own->bounds); k++)
            include_placed(&scene->bounds, &own->bounds, &scene->placements[own->first_placement + k]);
    }
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

void scene_keep_together(kept_scene *scene)
{
    uint32_t first = NO_INDEX;
    for (uint32_t i = 0; i < scene->mesh_count; i++) {
        first = first == NO_INDEX && scene->meshes[i].placement_count == 1 ? i : first;
        if (scene->meshes[i].placement_count == 1)
            scene->meshes[i].body = first;
    }
}

/* Lists the bodies by the exponents of their cells' sides, largest first. Gives their number. */
static size_t list_bodies(const kept_scene *scene, double clearance, box *bounds, keyed *cells)
{
    for (uint32_t i = 0; i < scene->mesh_count; i++) {
        const kept_mesh *mesh = &scene->meshes[i];
        bounds[i] = box_empty();
        if (has_points(&mesh->bounds))
            include_placed(&bounds[mesh->body], &mesh->bounds, &IDENTITY);
    }
    size_t count = 0;
    for (uint32_t i = 0; i < scene->mesh_count; i++)
        if (has_points(&bounds[i]))
            cells[count++] =
                (keyed){(uint64_t)(DBL_MAX_EXP - ilogb(box_extent(&bounds[i]) + clearance + DBL_MIN)), i};
    sort_keyed(cells, cells + count, count);
    return count;
}

/* Cubes whose sides are powers of two fill a Morton curve without gaps, if the largest come first. A body
 * takes at most half of its cube's side. */
static void place_bodies(kept_scene *scene, const box *bounds, const keyed *cells, size_t count)
{
    const double unit = ldexp(1, DBL_MAX_EXP - (int)cells[0].key + 2 - MOST_HALVINGS);
    uint64_t filled = 0;
    for (const keyed *cell = cells; cell < cells + count; cell++) {
        const uint64_t halvings = cell->key - cells[0].key,
                       doublings = halvings < MOST_HALVINGS ? MOST_HALVINGS - halvings : 0;
        const box *own = &bounds[cell->value];
        for (int axis = 0; axis < 3; axis++) {
            uint64_t corner = 0;
            for (int bit = 0; 3 * bit + axis < 64; bit++)
                corner |= (filled >> (3 * bit + axis) & 1) << bit;
            scene->meshes[cell->value].shift[axis] = ((double)corner + ldexp(0.5, (int)doublings)) * unit -
                                                     (own->lower[axis] + own->upper[axis]) / 2;
        }
        filled += (uint64_t)1 << 3 * doublings;
    }
    for (kept_mesh *mesh = scene->meshes; mesh < scene->meshes + scene->mesh_count; mesh++)
        for (int axis = 0; axis < 3; axis++)
            mesh->shift[axis] = scene->meshes[mesh->body].shift[axis];
}

/* Groups neighbouring bodies into clusters, and gives their number; 0 if a body is too large for one. */
static uint32_t group_bodies(kept_scene *scene, const box *bounds, const keyed *cells, size_t count,
                             arena *scratch)
{
    /* On 2,000 rocks, half as many wanted faces were as fast, and twice as many a tenth slower. */
    enum { WANTED_FACES = CLUSTER_TRIANGLES / 2, MOST_FACES = 3 * CLUSTER_TRIANGLES / 2 };
    /* The kernel works in floats, so a cluster is at most this many times as wide as any body in it. */
    enum { MOST_WIDTHS = 256 };
    uint64_t *faces = ARENA_ZEROED(scratch, uint64_t, scene->mesh_count), filled = 0;
    for (uint32_t i = 0; faces && i < scene->mesh_count; i++)
        faces[scene->meshes[i].body] += scene->meshes[i].face_count;
    uint32_t cluster = 0;
    box reached = box_empty();
    for (const keyed *cell = cells; cell < cells + count; cell++) {
        kept_mesh *body = &scene->meshes[cell->value];
        const box *own = &bounds[cell->value];
        if (!faces || faces[cell->value] > MOST_FACES)
            return 0;
        double corner[3];
        for (int axis = 0; axis < 3; axis++)
            corner[axis] = own->lower[axis] + body->shift[axis];
        box_include(&reached, corner);
        if (filled && (filled + faces[cell->value] > WANTED_FACES ||
                       box_extent(&reached) > MOST_WIDTHS * box_extent(own))) {
            cluster++;
            filled = 0;
            reached = box_empty();
            box_include(&reached, corner);
        }
        body->cluster = cluster;
        filled += faces[cell->value];
    }
    for (kept_mesh *mesh = scene->meshes; mesh < scene->meshes + scene->mesh_count; mesh++)
        mesh->cluster = scene->meshes[mesh->body].cluster;
    return cluster + 1;
}

static void shift_chunk(work_unit *unit, void *context)
{
    mesh *chunk = &unit->mesh;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        for (int axis = 0; axis < 3; axis++)
            chunk->vertices[v].position[axis] += mesh_of_vertex(context, chunk, v)->shift[axis];
    chunk->layout = unit->map->layout;
}

whittle_status scene_spread(kept_scene *scene, distributed_mesh *mesh, double clearance)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    box *bounds = ARENA_NEW(&task->scratch, box, scene->mesh_count);
    keyed *cells = ARENA_NEW(&task->scratch, keyed, 2 * (size_t)scene->mesh_count);
    const size_t count = task_failed(task) ? 0 : list_bodies(scene, clearance, bounds, cells);
    if (count > 1) {
        place_bodies(scene, bounds, cells, count);
        scene->cluster_count = group_bodies(scene, bounds, cells, count, &task->scratch);
    }
    arena_restore(&task->scratch, mark);
    layout precise = mesh->layout;
    precise.doubles = true;
    if (count > 1)
        map_clusters(mesh, &(cluster_map){shift_chunk, scene, CHUNK_CONSUME, mesh, .layout = &precise});
    return task->error.status;
}
