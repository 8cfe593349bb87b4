#include "bake/source.h"
#include "bake/islands.h"
#include "bake/plane.h"
#include "partition/assign.h"
#include "partition/scatter.h"
#include <string.h>

typedef struct source_surveyor {
    bake_source *source;
    const attribute *material, *texcoord;
    cluster_outline *own; /* of this rank's clusters */
    size_t own_count;
    layout layout; /* of the source */
} source_surveyor;

static material_use *use_of(const source_surveyor *surveyor, const mesh *mesh, size_t face)
{
    const attribute_word *row = mesh_row(mesh, mesh->corners[3 * face]);
    return &surveyor->source->uses[source_material_of(surveyor->source, surveyor->material, row)];
}

/* Counts the islands, and adds each vertex's clearance to its row. */
static void survey_islands(const source_surveyor *surveyor, mesh *cluster, arena *scratch)
{
    const mesh old = *cluster;
    island_finder finder;
    if (!islands_open(&finder, &old, scratch))
        return;
    for (uint32_t face = 0; face < old.face_count; face++)
        use_of(surveyor, &old, face)->half_islands += count_half_islands(&finder, face);
    if (!surveyor->source->clearance)
        return;
    const float *clearances = measure_clearances(&finder, scratch);
    cluster->layout = &surveyor->layout;
    cluster->attributes =
        ARENA_NEW(scratch, attribute_word, (size_t)old.vertex_count * surveyor->layout.width);
    for (local_index v = 0; v < old.vertex_count && !arena_failed(scratch); v++) {
        memcpy(mesh_row(cluster, v), mesh_row(&old, v), old.layout->width * sizeof(attribute_word));
        mesh_row(cluster, v)[old.layout->width].real = clearances[v];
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
        survey_islands(surveyor, &unit->mesh, unit->scratch);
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
    partition_scatter(&source->plan, input, CHUNK_KEEP, NULL, &source->clusters);
    source_surveyor surveyor = {source, layout_find(&input->layout, ATTRIBUTE_MATERIAL, NULL),
                                layout_find(&input->layout, ATTRIBUTE_TEXCOORD, NULL),
                                .own = ARENA_NEW(scratch, cluster_outline, chunk_count(&source->clusters)),
                                .layout = input->layout};
    if (surveyor.texcoord && layout_add(&surveyor.layout, ATTRIBUTE_FIELD, "", SCALAR_FLOAT32, 1))
        source->clearance = input->layout.count;
    /* Probes read each cluster often, so it is stored as joined. */
    map_clusters(&source->clusters, &(cluster_map){survey_cluster, &surveyor, CHUNK_CONSUME,
                                                   &source->clusters, .layout = &surveyor.layout});
    outlines_gather(&source->outlines, task, surveyor.own, surveyor.own_count, source->plan.cluster_count);
    comm_sum(&task->comm, (uint64_t *)source->uses,
             source->material_count * (sizeof(material_use) / sizeof(uint64_t)));
    return task->error.status;
}

static void count_cluster(work_unit *unit, void *context)
{
    const source_surveyor *surveyor = context;
    measure_uses(surveyor, &unit->mesh, unit->scratch);
    if (surveyor->texcoord)
        survey_islands(surveyor, &unit->mesh, unit->scratch);
}

whittle_status source_count_uses(bake_source *source, distributed_mesh *clusters)
{
    task *task = clusters->task;
    source->material_count = extras_material_count(source->extras) + 1;
    source->uses = ARENA_ZEROED(&task->scratch, material_use, source->material_count);
    source_surveyor surveyor = {source, layout_find(&clusters->layout, ATTRIBUTE_MATERIAL, NULL),
                                .texcoord = layout_find(&clusters->layout, ATTRIBUTE_TEXCOORD, NULL)};
    map_clusters(clusters, &(cluster_map){count_cluster, &surveyor, .access = CHUNK_KEEP});
    comm_sum(&task->comm, (uint64_t *)source->uses,
             source->material_count * (sizeof(material_use) / sizeof(uint64_t)));
    return task->error.status;
}
