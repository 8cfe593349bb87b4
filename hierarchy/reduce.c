#include "hierarchy/round.h"
#include "qem/qem.h"

/* A group that keeps more than this of its faces is not worth a page. This and the next are chosen: on Igea
 * and a turbine blade, 0.7 here, or 1 or 2 there, changes neither errors nor triangles. */
#define STUCK_RATIO 0.85
/* A locked border needs about a face for each vertex, and the inside some more to keep its shape. */
#define FACES_PER_LOCKED_VERTEX 1.5

/* The finest levels are most of the work and little of any later level's error, so they get the cheaper
 * passes. On Igea and a turbine blade, the errors of levels 1 to 8 are 3% higher with no fit or no accurate
 * passes, 8% lower with a fit from level 0, and 11% lower with fast passes from level 0. */
enum { FIRST_FAST_LEVEL = 1, FIRST_FITTED_LEVEL = 4, FIRST_ACCURATE_LEVEL = 5 };

static uint32_t count_locked(const mesh *group)
{
    uint32_t locked = 0;
    for (local_index v = 0; v < group->vertex_count; v++)
        locked += (group->vertices[v].tag & VERTEX_LOCKED) != 0;
    return locked;
}

/* Half, as whole meshlets. */
static uint32_t choose_target(const mesh *group, uint32_t meshlet_triangles)
{
    const uint32_t locked = count_locked(group);
    const double half = group->face_count / 2.0, least = FACES_PER_LOCKED_VERTEX * locked;
    const double whole =
        meshlet_triangles * fmax(floor(half / meshlet_triangles + 0.5), ceil(least / meshlet_triangles));
    return (uint32_t)(whole > 0 && whole < group->face_count ? whole : fmax(half, least));
}

static bool halve(const mesh *group, uint32_t target, uint32_t level, arena *arena, reduction *reduced)
{
    qem_tally tally = {0};
    qem_options kernel = qem_defaults();
    kernel.pass_kind = level >= FIRST_ACCURATE_LEVEL ? QEM_ACCURATE
                       : level >= FIRST_FAST_LEVEL   ? QEM_FAST
                                                     : QEM_MATCHING;
    kernel.target_faces = target;
    kernel.slack = QEM_SLACK;
    kernel.must_reach_target = !count_locked(group); /* no other grouping could help */
    kernel.grid = 1;
    kernel.tally = &tally;
    mesh *half = &reduced->mesh;
    if (!mesh_copy(half, group, arena) || !qem_simplify(half, &kernel, arena))
        return false;
    if (kernel.pass_kind == QEM_MATCHING) { /* which may stop early */
        kernel.pass_kind = QEM_FAST;
        if (!qem_simplify(half, &kernel, arena))
            return false;
    }
    reduced->changed_topology = tally.holes || tally.handles || tally.components;
    return level < FIRST_FITTED_LEVEL || qem_fit(half, group, &kernel, 0, arena);
}

bool reduce_group(const mesh *group, uint32_t meshlet_triangles, uint32_t level, arena *arena,
                  reduction *reduced)
{
    const uint32_t target = choose_target(group, meshlet_triangles);
    const double most = fmax(STUCK_RATIO * group->face_count, fmin(meshlet_triangles, group->face_count - 1));
    *reduced = (reduction){.is_stuck = target > most};
    if (reduced->is_stuck)
        return true;
    if (!halve(group, target, level, arena, reduced))
        return false;
    reduced->is_stuck = reduced->mesh.face_count > most || reduced->mesh.vertex_count > group->vertex_count;
    return true;
}
