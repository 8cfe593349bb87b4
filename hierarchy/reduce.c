#include "hierarchy/reduce.h"
#include "hierarchy/loosen.h"
#include "measure/bound.h"
#include "measure/overlay.h"
#include "qem/qem.h"

/* A group that keeps more than this of its faces is not worth a page. */
#define STUCK_RATIO 0.85
/* A locked border needs about a face for each vertex, and the inside some more to keep its shape. */
#define FACES_PER_LOCKED_VERTEX 1.5

/* Half, as whole clusters. */
static uint32_t choose_target(const mesh *group, uint32_t cluster_triangles)
{
    uint32_t locked = 0;
    for (local_index v = 0; v < group->vertex_count; v++)
        locked += (group->vertices[v].tag & VERTEX_LOCKED) != 0;
    const double half = group->face_count / 2.0, least = FACES_PER_LOCKED_VERTEX * locked;
    const double whole =
        cluster_triangles * fmax(floor(half / cluster_triangles + 0.5), ceil(least / cluster_triangles));
    return (uint32_t)(whole > 0 && whole < group->face_count ? whole : fmax(half, least));
}

bool reduce_group(const mesh *group, const reduce_options *options, arena *arena, reduction *reduced)
{
    const uint32_t target = choose_target(group, options->cluster_triangles);
    const double worthwhile = STUCK_RATIO * group->face_count;
    *reduced = (reduction){.is_stuck = true};
    if (target > worthwhile && target > options->cluster_triangles)
        return true;
    /* A collapse removes two faces, and the kernel stops short rather than go under. */
    qem_options kernel = qem_defaults();
    kernel.pace = options->level >= 5 ? QEM_CAREFUL : QEM_BRISK;
    kernel.target_faces = target - 1;
    kernel.grid = 1;
    mesh *half = &reduced->mesh;
    if (!mesh_copy(half, group, arena) || !qem_simplify(half, &kernel, arena))
        return false;
    reduced->is_loosened = half->face_count > target;
    if (reduced->is_loosened && !loosen(half, target, arena))
        return false;
    if (half->face_count > target && half->face_count > worthwhile)
        return true;
    if (options->level >= 4 && !qem_fit(half, group, &kernel, arena))
        return false;
    const double enough = 0.5 * options->carried_error;
    distance_bound bound = {.distance = LANES_PICK(overlay_bound)(group, half, enough, arena)};
    if (isinf(bound.distance) &&
        !bound_distance(group, half, &(bound_options){.enough = enough}, arena, &bound))
        return false;
    reduced->error = bound.distance;
    reduced->is_stuck = false;
    return true;
}
