#include "bake/source.h"
#include "bake/plane.h"
#include "mesh/adjacency.h"
#include "partition/assign.h"
#include "partition/scatter.h"

typedef struct source_surveyor {
    bake_source *source;
    const attribute *material, *texcoord;
    cluster_outline *own; /* of this rank's clusters */
    size_t own_count;
} source_surveyor;

static material_use *use_of(const source_surveyor *surveyor, const mesh *mesh, size_t face)
{
    const attribute_word *row = mesh_row(mesh, mesh->corners[3 * face]);
    return &surveyor->source->uses[source_material_of(surveyor->source, surveyor->material, row)];
}

/* Marks the island of face `stack[0]`, and gives what it adds to `half_islands`. */
static uint64_t flood_island(const source_surveyor *surveyor, const mesh *mesh, const edge_rings *rings,
                             uint32_t *stack, bool *is_seen)
{
    bool has_seam = false, is_cut = false;
    is_seen[stack[0]] = true;
    for (size_t depth = 1; depth;) {
        const uint32_t face = stack[--depth];
        for (uint32_t side = 3 * face; side < 3 * face + 3; side++) {
            const uint32_t other = rings->next[side] / 3;
            if (other == face) {
                is_cut |= (mesh->vertices[mesh->corners[side]].tag & VERTEX_LOCKED) != 0;
            } else if (is_seam(mesh, rings, side, surveyor->texcoord) ||
                       is_seam(mesh, rings, side, surveyor->material)) {
                has_seam = true;
            } else if (!is_seen[other]) {
                is_seen[other] = true;
                stack[depth++] = other;
            }
        }
    }
    return !has_seam ? 0 : is_cut ? 1 : 2;
}

static void count_islands(const source_surveyor *surveyor, const mesh *mesh, arena *scratch)
{
    edge_rings rings;
    uint32_t *stack = ARENA_NEW(scratch, uint32_t, mesh->face_count);
    bool *is_seen = ARENA_ZEROED(scratch, bool, mesh->face_count);
    if (!edge_rings_build(&rings, mesh, scratch))
        return;
    for (uint32_t face = 0; face < mesh->face_count; face++) {
        stack[0] = face;
        if (!is_seen[face])
            use_of(surveyor, mesh, face)->half_islands +=
                flood_island(surveyor, mesh, &rings, stack, is_seen);
    }
}

/* The sum of a run of faces is rounded once, since each may be far smaller than the unit. */
static void measure_uses(const source_surveyor *surveyor, const mesh *mesh, arena *scratch)
{
    static const float MOST_AREA = 16; /* of one face, which keeps the sums in range */
    double due = 0;
    bool *is_used = ARENA_ZEROED(scratch, bool, surveyor->source->material_count);
    for (size_t face = 0; is_used && face < mesh->face_count; face++) {
        material_use *use = use_of(surveyor, mesh, face);
        bool *is_counted = &is_used[use - surveyor->source->uses];
        use->faces++;
        use->clusters += !*is_counted;
        *is_counted = true;
        if (!surveyor->texcoord)
            continue;
        const triangle2 at = face_texcoords(mesh, face, surveyor->texcoord);
        const float area = fabsf(turn2(at.at[0], at.at[1], at.at[2])) / 2;
        due += (double)(area < MOST_AREA ? area : MOST_AREA) * TEXTURE_AREA_UNIT;
        use->texture_area += (uint64_t)due;
        due -= (double)(uint64_t)due;
    }
}

static void survey_cluster(work_unit *unit, void *context)
{
    source_surveyor *surveyor = context;
    surveyor->own[surveyor->own_count++] =
        outline_of(&unit->mesh, unit->cluster, unit->mesh.vertices->position);
    measure_uses(surveyor, &unit->mesh, unit->scratch);
    if (surveyor->texcoord)
        count_islands(surveyor, &unit->mesh, unit->scratch);
}

whittle_status source_survey(bake_source *source, distributed_mesh *input, const extras *extras)
{
    task *task = input->task;
    arena *scratch = &task->scratch;
    source->extras = extras;
    source->material_count = extras_material_count(extras) + 1;
    source->uses = ARENA_ZEROED(scratch, material_use, source->material_count);
    partition_cut(&source->plan, input, CLUSTER_TRIANGLES, 0);
    if (assign_clusters(&source->plan, input, NULL, true) != WHITTLE_OK)
        return task->error.status;
    source->outlines = ARENA_NEW(scratch, cluster_outline, source->plan.cluster_count);
    partition_scatter(&source->plan, input, CHUNK_KEEP, NULL, &source->clusters);
    cells_fetch(&source->plan.cells, task, NULL);
    const arena_mark mark = arena_save(scratch);
    source_surveyor surveyor = {source, layout_find(&input->layout, ATTRIBUTE_MATERIAL, NULL),
                                layout_find(&input->layout, ATTRIBUTE_TEXCOORD, NULL),
                                .own = ARENA_NEW(scratch, cluster_outline, chunk_count(&source->clusters))};
    /* Probes read each cluster often, so it is stored as joined. */
    map_clusters(&source->clusters,
                 &(cluster_map){survey_cluster, &surveyor, CHUNK_CONSUME, .result = &source->clusters});
    outlines_gather(task, surveyor.own, surveyor.own_count, source->outlines, source->plan.cluster_count);
    comm_sum(&task->comm, (uint64_t *)source->uses,
             source->material_count * (sizeof(material_use) / sizeof(uint64_t)));
    arena_restore(scratch, mark);
    return task->error.status;
}
