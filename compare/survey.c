/* Each cluster counts what it can alone. Whatever lies on locked points is sent to a point's owner cluster,
 * where all its copies meet. The components that meet there are linked, and every link that joins two sets
 * takes one off the sum of the clusters' components. */
#include "compare/survey.h"
#include "measure/components.h"
#include "measure/geometry.h"
#include "measure/validity.h"
#include "mesh/disjoint_sets.h"
#include "partition/crossings.h"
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
    store *found;               /* anchored_marks, by cluster, until the cells around them are here */
    send_buffer marks, members; /* border_marks; and keyed pairs of a locked point and its component */
} surveyor;

typedef struct anchored_mark {
    border_mark mark;
    vertex anchor;
    uint64_t component;
} anchored_mark;

static void count_cluster(work_unit *unit, void *context)
{
    surveyor *surveyor = context;
    const mesh *mesh = &unit->mesh;
    const uint64_t cluster = unit->cluster;
    surveyor->own[surveyor->own_count++] = outline_of(mesh, cluster, surveyor->apex);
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
    anchored_mark *room =
        store_put(surveyor->found, unit->task->comm.rank, cluster, 0, marks.count * sizeof *room);
    for (size_t i = 0; room && i < marks.count; i++)
        room[i] = (anchored_mark){marks.items[i], mesh->vertices[marks.anchors[i]],
                                  cluster << 32 | part_of_vertex[marks.anchors[i]]};
}

/* Collective. */
static void count_clusters(surveyor *surveyor, chunk_access access)
{
    survey *survey = surveyor->survey;
    task *task = survey->task;
    surveyor->own = ARENA_NEW(&task->scratch, cluster_outline, chunk_count(survey->clusters));
    map_clusters(survey->clusters, &(cluster_map){count_cluster, surveyor, access, .shows_progress = true});
    store_seal(surveyor->found);
    outlines_gather(&survey->outlines, task, surveyor->own, surveyor->own_count, survey->plan.cluster_count);
    for (size_t i = 0; i < surveyor->own_count && !task_failed(task); i++)
        cells_want(&survey->plan.cells, &surveyor->own[i].bounds);
    cells_fetch_wanted(&survey->plan.cells, task);
}

static void send_marks(surveyor *surveyor, uint32_t cluster)
{
    const partition *plan = &surveyor->survey->plan;
    arena *scratch = &surveyor->survey->task->scratch;
    size_t count = 0;
    const anchored_mark *found =
        store_read_items(surveyor->found, cluster, sizeof *found, STORE_CONSUME, scratch, &count);
    for (size_t i = 0; i < count && !arena_failed(scratch); i++) {
        uint32_t owner;
        partition_locate(plan, &found[i].anchor, 1, &owner);
        *(border_mark *)send_buffer_add(&surveyor->marks, partition_rank(plan, owner), owner) = found[i].mark;
        if (found[i].mark.kind == MARK_POINT && !arena_failed(scratch))
            *(keyed *)send_buffer_add(&surveyor->members, partition_rank(plan, owner), owner) =
                (keyed){found[i].mark.key, found[i].component};
    }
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

/* Keeps, at the front, the links between components that close no loop. Returns how many. */
static size_t keep_forest(keyed *links, size_t count, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    keyed *ends = ARENA_NEW(scratch, keyed, 4 * count);
    uint32_t *parents = ARENA_NEW(scratch, uint32_t, 2 * count);
    size_t kept = 0;
    if (arena_failed(scratch))
        return 0;
    for (size_t end = 0; end < 2 * count; end++)
        ends[end] = (keyed){end % 2 ? links[end / 2].value : links[end / 2].key, end};
    sort_keyed(ends, ends + 2 * count, 2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        parents[ends[i].value] =
            i && ends[i].key == ends[i - 1].key ? parents[ends[i - 1].value] : (uint32_t)ends[i].value;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t a = find_root(parents, 2 * i), b = find_root(parents, 2 * i + 1);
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
    for (uint32_t region = 0; region < survey->outlines.region_count; region++) {
        figures->area += survey->outlines.regions[region].area;
        figures->volume += survey->outlines.regions[region].volume;
    }
}

whittle_status survey_mesh(survey *survey, distributed_mesh *mesh, const box *frame, chunk_access access)
{
    task *task = mesh->task;
    arena *scratch = &task->scratch;
    *survey = (struct survey){.task = task, .clusters = mesh};
    if (!mesh->triangles || partition_plan(&survey->plan, mesh, CLUSTER_TRIANGLES, 0) != WHITTLE_OK)
        return task->error.status;
    partition_scatter(&survey->plan, mesh, CHUNK_CONSUME, NULL, mesh);
    surveyor surveyor = {.survey = survey, .found = store_create(task)};
    for (int axis = 0; axis < 3; axis++)
        surveyor.apex[axis] = frame->lower[axis] / 2 + frame->upper[axis] / 2;
    count_clusters(&surveyor, access);

    const arena_mark mark = arena_save(scratch);
    send_buffer_open(&surveyor.marks, task, store_create(task), sizeof(border_mark));
    send_buffer_open(&surveyor.members, task, store_create(task), sizeof(keyed));
    for (work_loop at = loop_over(task, (share){0, store_bin_count(surveyor.found)}, 1, NO_PROGRESS);
         loop_next(&at);)
        send_marks(&surveyor, (uint32_t)store_bin(surveyor.found, at.index));
    store_destroy(surveyor.found);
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

whittle_status survey_crossings(survey *survey, const char *name, chunk_access access)
{
    task *task = survey->task;
    if (!survey->clusters->triangles || task_failed(task))
        return task->error.status;
    crossings found;
    if (find_crossings(&found, &survey->plan, survey->clusters, access) == WHITTLE_OK && !found.is_complete)
        task_warn(task,
                  "%s: in places too many faces overlap to test them all, so more may cross than are counted",
                  name);
    survey->figures.crossing_faces = found.count;
    store_destroy(found.faces);
    return task->error.status;
}
