/* Each material's faces are taken chunk by chunk and cut into primitives. So their number follows that of its
 * faces, and not how widely they are strewn, as those of a photogrammetry scan's pages are. */
#include "merge/primitives.h"
#include "io/chunk_starts.h"
#include "mesh/grow.h"
#include "partition/scatter.h"
#include "store/prefix_sum.h"
#include <stdlib.h>

typedef struct grouping {
    partition plan;
    uint32_t material_count, triangles;
    const attribute *material; /* or NULL */
    const keyed *turns;        /* the number of each of this rank's chunks among all */
    uint64_t *totals;          /* the faces of each material */
    uint64_t *starts;          /* the faces of all earlier materials */
    uint32_t *firsts;          /* each material's first primitive */
    uint32_t *by_material;     /* scratch for one chunk; all 0 between them */
    /* For each material of each of this rank's chunks: its faces, and then the faces before them. */
    keyed *runs;
    size_t run_count, run_capacity, next_run;
} grouping;

static uint32_t material_of(const grouping *grouping, const mesh *chunk, size_t face)
{
    const uint32_t label = face_material(chunk, grouping->material, face);
    return label < grouping->material_count ? label : grouping->material_count;
}

/* Counts the faces in `by_material`, and lists the materials by first use. NULL on failure. */
static uint32_t *list_materials(grouping *grouping, const work_unit *unit, uint32_t *count)
{
    uint32_t *materials = ARENA_NEW(unit->scratch, uint32_t, unit->mesh.face_count);
    *count = 0;
    for (size_t face = 0; materials && face < unit->mesh.face_count; face++) {
        const uint32_t material = material_of(grouping, &unit->mesh, face);
        if (!grouping->by_material[material]++)
            materials[(*count)++] = material;
    }
    return materials;
}

static void count_runs(work_unit *unit, void *context)
{
    grouping *grouping = context;
    uint32_t count = 0;
    const uint32_t *materials = list_materials(grouping, unit, &count);
    if (!GROW(grouping->runs, grouping->run_capacity, grouping->run_count + count, unit->scratch->error))
        return;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *faces = &grouping->by_material[materials[i]];
        grouping->runs[grouping->run_count++] =
            (keyed){(uint64_t)materials[i] << 32 | grouping->turns[unit->index].value, *faces};
        grouping->totals[materials[i]] += *faces;
        *faces = 0;
    }
}

/* A run goes whole to the primitive that its middle falls in. */
static const uint32_t *assign_faces(const work_unit *unit, const partition *plan, distributed_mesh *clusters)
{
    (void)clusters;
    grouping *grouping = plan->context;
    uint32_t count = 0, *primitives = ARENA_NEW(unit->scratch, uint32_t, unit->mesh.face_count);
    const uint32_t *materials = list_materials(grouping, unit, &count);
    if (!materials || !primitives)
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t material = materials[i], *first = &grouping->firsts[material];
        const uint64_t middle = grouping->runs[grouping->next_run++].value - grouping->starts[material] +
                                grouping->by_material[material] / 2;
        grouping->by_material[material] =
            first[0] + (uint32_t)(middle * (first[1] - first[0]) / grouping->totals[material]);
    }
    for (size_t face = 0; face < unit->mesh.face_count; face++)
        primitives[face] = grouping->by_material[material_of(grouping, &unit->mesh, face)];
    for (uint32_t i = 0; i < count; i++)
        grouping->by_material[materials[i]] = 0;
    /* Nothing moves any more, and the scatter would tell the first primitive of every locked point. */
    for (local_index v = 0; v < unit->mesh.vertex_count; v++)
        unit->mesh.vertices[v].tag &= ~VERTEX_LOCKED;
    return primitives;
}

static void number_primitives(grouping *grouping, task *task)
{
    const uint32_t groups = grouping->material_count + 1;
    for (uint32_t i = 0; i < groups; i++) {
        const uint64_t faces = grouping->totals[i];
        grouping->starts[i + 1] = grouping->starts[i] + faces;
        grouping->firsts[i + 1] =
            grouping->firsts[i] + (uint32_t)((faces + grouping->triangles - 1) / grouping->triangles);
    }
    partition *plan = &grouping->plan;
    plan->context = grouping;
    plan->cluster_count = grouping->firsts[groups];
    plan->rank_of_node = ARENA_NEW(&task->scratch, int, plan->cluster_count);
    for (uint32_t i = 0; plan->rank_of_node && i < plan->cluster_count; i++)
        plan->rank_of_node[i] = (int)(i % (uint32_t)task->comm.size);
}

whittle_status group_into_primitives(distributed_mesh *mesh, uint32_t material_count, uint32_t triangles)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    const size_t groups = (size_t)material_count + 1;
    grouping grouping = {
        .material_count = material_count,
        .triangles = triangles,
        .material = layout_find(&mesh->layout,
                                layout_is_scene(&mesh->layout) ? ATTRIBUTE_PART : ATTRIBUTE_MATERIAL, NULL),
        .turns = chunk_starts(mesh, COUNT_CHUNKS),
        .totals = ARENA_ZEROED(&task->scratch, uint64_t, groups),
        .starts = ARENA_ZEROED(&task->scratch, uint64_t, groups + 1),
        .firsts = ARENA_ZEROED(&task->scratch, uint32_t, groups + 1),
        .by_material = ARENA_ZEROED(&task->scratch, uint32_t, groups)};
    map_clusters(mesh, &(cluster_map){count_runs, &grouping, .access = CHUNK_KEEP});
    comm_sum(&task->comm, grouping.totals, groups);
    prefix_sum(task, grouping.runs, grouping.run_count);
    if (!task_failed(task))
        number_primitives(&grouping, task);
    if (!task_failed(task))
        partition_scatter(&grouping.plan, mesh, CHUNK_CONSUME, assign_faces, mesh);
    free(grouping.runs);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
