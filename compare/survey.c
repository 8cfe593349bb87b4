/* Each cluster counts what it can alone. Whatever lies on locked points is sent to a point's owner cluster,
 * where all its copies meet. The components that meet there are linked, and every link that joins two sets
 * takes one off the sum of the clusters' components. */
#include "compare/survey.h"
#include "measure/components.h"
#include "measure/geometry.h"
#include "measure/validity.h"
#include "store/driver.h"
#include "store/send_buffer.h"
#include <string.h>

typedef struct surveyor {
    survey *survey;
    double apex[3];
    validity counts;
    uint64_t components;
    cluster_outline *own; /* of this rank's clusters */
    size_t own_count;
    send_buffer marks, members; /* border_marks; and keyed pairs of a locked point and its component */
} surveyor;

static void count_cluster(work_unit *unit, void *context)
{
    surveyor *surveyor = context;
    const mesh *mesh = &unit->mesh;
    const uint64_t cluster = unit->cluster;
    surveyor->own[surveyor->own_count++] = outline_of(mesh, cluster, surveyor->apex);
    const partition *plan = &surveyor->survey->plan;
    arena *scratch = unit->scratch;
    border_marks marks;
    components found;
    uint32_t *part_of_vertex = ARENA_ZEROED(scratch, uint32_t, mesh->vertex_count);
    if (!validity_add_cluster(&surveyor->counts, mesh, scratch, &marks) ||
        !components_find(&found, mesh, scratch))
        return;
    surveyor->components += found.count;
    for (size_t corner = 0; corner < 3 * (size_t)mesh->face_count; corner++)
        part_of_vertex[mesh->corners[corner]] = found.of_face[corner / 3];
    for (size_t i = 0; i < marks.count && !arena_failed(scratch); i++) {
        uint32_t owner;
        partition_locate(plan, &mesh->vertices[marks.anchors[i]], 1, &owner);
        memcpy(send_buffer_add(&surveyor->marks, partition_rank(plan, owner), owner), &marks.items[i],
               sizeof(border_mark));
        if (marks.items[i].kind == MARK_POINT && !arena_failed(scratch))
            *(keyed *)send_buffer_add(&surveyor->members, partition_rank(plan, owner), owner) =
                (keyed){marks.items[i].key, cluster << 32 | part_of_vertex[marks.anchors[i]]};
    }
}

static void count_clusters(surveyor *surveyor, chunk_access access)
{
    survey *survey = surveyor->survey;
    task *task = survey->task;
    surveyor->own = ARENA_NEW(&task->scratch, cluster_outline, chunk_count(survey->clusters));
    map_clusters(survey->clusters, &(cluster_map){count_cluster, surveyor, access, .shows_progress = true});
    outlines_gather(task, surveyor->own, surveyor->own_count, survey->outlines, survey->plan.cluster_count);
}

static void count_marks(surveyor *surveyor)
{
    arena *scratch = &surveyor->survey->task->scratch;
    store *marks = surveyor->marks.store;
    for (size_t i = 0; i < store_bin_count(marks); i++) {
        const arena_mark mark = arena_save(scratch);
        size_t count = 0;
        const border_mark *items = store_read_items(marks, (uint32_t)store_bin(marks, i), sizeof *items,
                                                    STORE_CONSUME, scratch, &count);
        validity_add_marks(&surveyor->counts, items, count, scratch);
        arena_restore(scratch, mark);
    }
}

static size_t root_of(size_t *parents, size_t node)
{
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

/* Keeps, at the front, the links between components that close no loop. Returns how many. */
static size_t keep_forest(keyed *links, size_t count, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    keyed *ends = ARENA_NEW(scratch, keyed, 4 * count);
    size_t *parents = ARENA_NEW(scratch, size_t, 2 * count), kept = 0;
    if (arena_failed(scratch))
        return 0;
    for (size_t end = 0; end < 2 * count; end++)
        ends[end] = (keyed){end % 2 ? links[end / 2].value : links[end / 2].key, end};
    sort_keyed(ends, ends + 2 * count, 2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        parents[ends[i].value] =
            i && ends[i].key == ends[i - 1].key ? parents[ends[i - 1].value] : ends[i].value;
    for (size_t i = 0; i < count; i++) {
        const size_t a = root_of(parents, 2 * i), b = root_of(parents, 2 * i + 1);
        parents[a] = b;
        links[kept] = links[i];
        kept += a != b;
    }
    arena_restore(scratch, mark);
    return kept;
}

/* Turns the members of one owner into the links that matter, in place. */
static size_t link_members(keyed *members, size_t count, arena *scratch)
{
    keyed *spare = ARENA_NEW(scratch, keyed, count);
    if (arena_failed(scratch))
        return 0;
    sort_keyed(members, spare, count);
    size_t links = 0;
    for (size_t i = 1; i < count; i++)
        if (members[i].key == members[i - 1].key)
            members[links++] = (keyed){members[i - 1].value, members[i].value};
    return keep_forest(members, links, scratch);
}

/* Collective. How many fewer components there are than the clusters counted. Rank 0 holds a link for each
 * time that a component crosses into another cluster, and nothing for those that lie within one. */
static uint64_t count_joins(task *task, store *members)
{
    arena *scratch = &task->scratch;
    send_buffer forest;
    send_buffer_open(&forest, task, store_create(task), sizeof(keyed));
    for (size_t i = 0; i < store_bin_count(members); i++) {
        const arena_mark mark = arena_save(scratch);
        size_t count = 0;
        keyed *links = store_read_items(members, (uint32_t)store_bin(members, i), sizeof *links,
                                        STORE_CONSUME, scratch, &count);
        count = link_members(links, count, scratch);
        for (size_t link = 0; link < count && !task_failed(task); link++)
            *(keyed *)send_buffer_add(&forest, 0, 0) = links[link];
        arena_restore(scratch, mark);
    }
    uint64_t joins = 0;
    if (send_buffer_exchange(&forest) == WHITTLE_OK && store_bin_count(forest.store)) {
        size_t count = 0;
        keyed *links = store_read_items(forest.store, 0, sizeof *links, STORE_CONSUME, scratch, &count);
        joins = keep_forest(links, count, scratch);
    }
    store_destroy(forest.store);
    return joins;
}

/* Collective. */
static void sum_figures(surveyor *surveyor, const box *bounds)
{
    survey *survey = surveyor->survey;
    uint64_t words[sizeof(validity) / sizeof(uint64_t)];
    validity counts;
    memcpy(words, &surveyor->counts, sizeof words);
    comm_sum(&survey->task->comm, words, sizeof words / sizeof *words);
    memcpy(&counts, words, sizeof words);
    comm_sum(&survey->task->comm, &surveyor->components, 1);
    whittle_mesh_figures *figures = &survey->figures;
    *figures = (whittle_mesh_figures){.triangles = counts.faces,
                                      .vertices = counts.points,
                                      .edges = counts.edges,
                                      .components = surveyor->components,
                                      .open_edges = counts.open_edges,
                                      .nonmanifold_edges = counts.nonmanifold_edges,
                                      .misoriented_edges = counts.misoriented_edges,
                                      .folds = counts.folds,
                                      .degenerate_faces = counts.degenerate_faces,
                                      .duplicate_faces = counts.duplicate_faces,
                                      .euler = validity_euler(&counts),
                                      .diagonal = box_diagonal(bounds)};
    memcpy(figures->lower, bounds->lower, sizeof figures->lower);
    memcpy(figures->upper, bounds->upper, sizeof figures->upper);
    for (uint32_t cluster = 0; cluster < survey->plan.cluster_count; cluster++) {
        figures->area += survey->outlines[cluster].area;
        figures->volume += survey->outlines[cluster].volume;
    }
}

whittle_status survey_mesh(survey *survey, distributed_mesh *mesh, const box *frame, chunk_access access)
{
    task *task = mesh->task;
    arena *scratch = &task->scratch;
    *survey = (struct survey){.task = task, .clusters = mesh};
    if (!mesh->triangles || partition_plan(&survey->plan, mesh, CLUSTER_TRIANGLES, 0) != WHITTLE_OK)
        return task->error.status;
    survey->outlines = ARENA_NEW(scratch, cluster_outline, survey->plan.cluster_count);
    partition_scatter(&survey->plan, mesh, CHUNK_CONSUME, NULL, mesh);
    if (cells_fetch(&survey->plan.cells, task, NULL) != WHITTLE_OK) /* a probe may be anywhere */
        return task->error.status;

    const arena_mark mark = arena_save(scratch);
    surveyor surveyor = {.survey = survey};
    for (int axis = 0; axis < 3; axis++)
        surveyor.apex[axis] = frame->lower[axis] / 2 + frame->upper[axis] / 2;
    send_buffer_open(&surveyor.marks, task, store_create(task), sizeof(border_mark));
    send_buffer_open(&surveyor.members, task, store_create(task), sizeof(keyed));
    count_clusters(&surveyor, access);
    send_buffer_exchange(&surveyor.marks);
    if (send_buffer_exchange(&surveyor.members) == WHITTLE_OK) {
        count_marks(&surveyor);
        surveyor.components -= count_joins(task, surveyor.members.store);
        sum_figures(&surveyor, &mesh->bounds);
    }
    store_destroy(surveyor.marks.store);
    store_destroy(surveyor.members.store);
    arena_restore(scratch, mark);
    return task->error.status;
}
