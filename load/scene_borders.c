/* Each point that may lie on an open border goes, for each placement, to the bin of its cell of space. There
 * the points that meet are found, and the verdicts go back to their chunks. */
#include "load/scene.h"
#include "measure/geometry.h"
#include "mesh/grow.h"
#include "store/driver.h"
#include "store/send_buffer.h"
#include <stdlib.h>
#include <string.h>

/* Of the scene's size: some roundings of a float, in positions and in transforms. */
static const double TOLERANCE = 0x1p-20;
/* A point also goes to a cell that it is within the tolerance of, which few are. */
enum { TOLERANCES_PER_CELL = 64, POINTS_PER_BIN = 16384 };
/* Bounds on the work: the points of all placements, beyond two for each triangle; those that one is compared
 * with; and the links that every rank holds. */
enum { MOST_PROBES = 1 << 22, MOST_COMPARED = 256, MOST_LINKS = 1 << 17 };

typedef struct border_point {
    uint64_t cell;
    vertex at;
    uint32_t mesh, placement;
    uint32_t neighbours; /* as in the loader's requests: 0 over all chunks unless an edge is open */
    float tolerance;
    uint32_t chunk; /* among its rank's */
    int rank;
    bool is_visitor; /* its own cell is another */
} border_point;

typedef struct verdict {
    uint64_t id;
    vertex welded; /* where it is no pin */
    bool is_pin;
} verdict;

typedef struct border_search {
    task *task;
    kept_scene *scene;
    double tolerance;
    uint64_t bins, most_placements;
    send_buffer buffer;
    uint64_t welds, pins;
    bool has_all_links;
    size_t link_capacity;
} border_search;

/* The chunk's points that have an edge with one face there, with what it knows of them. */
static border_point *list_open_points(const border_search *search, const work_unit *unit, size_t *count)
{
    const mesh *chunk = &unit->mesh;
    bool any = false;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        any |= has_welded_id(&chunk->vertices[v]);
    const local_index *points = any ? mesh_points(chunk, unit->scratch) : NULL;
    border_point *found = points ? ARENA_NEW(unit->scratch, border_point, chunk->vertex_count) : NULL;
    *count = 0;
    if (!found)
        return NULL;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        found[v] = (border_point){.at = chunk->vertices[v],
                                  .mesh = mesh_number(search->scene, chunk, v),
                                  .tolerance = (float)search->tolerance,
                                  .chunk = (uint32_t)unit->index,
                                  .rank = unit->task->comm.rank};
    for (size_t corner = 0; corner < 3 * (size_t)chunk->face_count; corner++) {
        border_point *ends[2] = {&found[points[chunk->corners[corner]]],
                                 &found[points[chunk->corners[corner % 3 == 2 ? corner - 2 : corner + 1]]]};
        const float apart = (float)distance3(ends[0]->at.position, ends[1]->at.position) / 4;
        for (int end = 0; end < 2; end++) {
            ends[end]->neighbours ^= (uint32_t)hash_mix(vertex_id(&ends[!end]->at) + 1);
            ends[end]->tolerance = apart < ends[end]->tolerance ? apart : ends[end]->tolerance;
        }
    }
    for (local_index v = 0; v < chunk->vertex_count; v++)
        if (found[v].neighbours && has_welded_id(&found[v].at))
            found[(*count)++] = found[v];
    return found;
}

static void count_points(work_unit *unit, void *context)
{
    const border_search *search = context;
    size_t count = 0;
    const border_point *points = list_open_points(search, unit, &count);
    for (size_t i = 0; i < count; i++) {
        const uint32_t placements = search->scene->meshes[points[i].mesh].placement_count;
        unit->totals.sums[0] += placements;
        unit->totals.sums[placements > 1 ? 1 : 2]++;
    }
}

static void send_point(border_search *search, border_point point)
{
    const double side = TOLERANCES_PER_CELL * search->tolerance;
    int64_t cell[3], steps[3];
    for (int axis = 0; axis < 3; axis++) {
        /* The offset keeps round coordinates off the cells' walls. */
        const double place = (point.at.position[axis] - search->scene->bounds.lower[axis]) / side + 0.381,
                     within = (place - floor(place)) * TOLERANCES_PER_CELL;
        cell[axis] = (int64_t)floor(place);
        steps[axis] = within < 1 ? -1 : within > TOLERANCES_PER_CELL - 1;
    }
    const unsigned near = (unsigned)((steps[0] != 0) | (steps[1] != 0) << 1 | (steps[2] != 0) << 2);
    for (unsigned axes = 0; axes <= near; axes++) {
        if (axes & ~near)
            continue;
        point.cell = 0;
        for (int axis = 0; axis < 3; axis++)
            point.cell =
                hash_mix(point.cell + (uint64_t)(cell[axis] + (axes >> axis & 1 ? steps[axis] : 0)) + 2);
        point.is_visitor = axes != 0;
        const uint64_t bin = point.cell % search->bins;
        *(border_point *)send_buffer_add(&search->buffer, (int)(bin % (uint64_t)search->task->comm.size),
                                         bin) = point;
    }
}

/* Whether the mesh's frame is the one place where it is drawn. */
static bool is_at_home(const kept_scene *scene, const kept_mesh *mesh)
{
    bool is = mesh->placement_count == 1 && mesh->copies == 1;
    for (int i = 0; is && i < 9; i++)
        is = fabs(scene->placements[mesh->first_placement].rows[i / 3][i % 3] - (i / 3 == i % 3)) < 1e-6;
    return is;
}

static void send_points(work_unit *unit, void *context)
{
    border_search *search = context;
    const kept_scene *scene = search->scene;
    size_t count = 0;
    const border_point *points = list_open_points(search, unit, &count);
    for (size_t i = 0; i < count && !task_failed(unit->task); i++) {
        border_point point = points[i];
        const kept_mesh *mesh = &scene->meshes[point.mesh];
        const bool stays = is_at_home(scene, mesh);
        for (; point.placement < mesh->placement_count && point.placement < search->most_placements;
             point.placement++) {
            if (!stays)
                affine_apply(&scene->placements[mesh->first_placement + point.placement],
                             points[i].at.position, point.at.position);
            send_point(search, point);
        }
    }
}

static uint32_t body_of(const kept_scene *scene, uint32_t mesh)
{
    while (scene->meshes[mesh].body != mesh)
        mesh = scene->meshes[mesh].body = scene->meshes[scene->meshes[mesh].body].body;
    return mesh;
}

static void unite(const kept_scene *scene, uint32_t a, uint32_t b)
{
    a = body_of(scene, a), b = body_of(scene, b);
    scene->meshes[a > b ? a : b].body = a < b ? a : b;
}

/* A collapse at a weld blends the rows of both sides, so their joints and targets must mean the same. */
static bool can_weld(const kept_scene *scene, const border_point *a, const border_point *b)
{
    const kept_mesh *first = &scene->meshes[a->mesh], *second = &scene->meshes[b->mesh];
    return is_at_home(scene, first) && is_at_home(scene, second) && first->skin == second->skin &&
           first->targets == second->targets;
}

static int compare_links(const void *first, const void *second)
{
    const keyed *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->value > b->value) - (a->value < b->value);
}

static size_t keep_distinct_links(keyed *links, size_t count)
{
    size_t kept = 0;
    if (count)
        qsort(links, count, sizeof *links, compare_links);
    for (size_t i = 0; i < count; i++)
        if (!kept || compare_links(&links[kept - 1], &links[i]) != 0)
            links[kept++] = links[i];
    return kept;
}

static void add_link(border_search *search, uint64_t a, uint64_t b)
{
    kept_scene *scene = search->scene;
    if (scene->link_count == 2 * (size_t)MOST_LINKS && search->has_all_links) {
        scene->link_count = keep_distinct_links(scene->links, scene->link_count);
        search->has_all_links = scene->link_count <= MOST_LINKS;
    }
    if (a != b && search->has_all_links &&
        GROW(scene->links, search->link_capacity, scene->link_count + 1, &search->task->error))
        scene->links[scene->link_count++] = (keyed){a < b ? a : b, a < b ? b : a};
}

/* One point of one placement: its reports from all chunks, of which the first has been given their sum. */
typedef struct site {
    const border_point *first, *end;
} site;

static void tell_chunks(border_search *search, site site, const border_point *leader)
{
    for (const border_point *at = site.first; at < site.end; at++)
        *(verdict *)send_buffer_add(&search->buffer, at->rank, at->chunk) =
            (verdict){vertex_id(&at->at), leader ? leader->at : at->at, !leader};
    ++*(leader ? &search->welds : &search->pins);
}

static void judge_site(border_search *search, site own, const site *cell, size_t count)
{
    const border_point *point = own.first, *leader = NULL, *first = NULL;
    bool is_pinned = false;
    for (size_t i = 0; i < count && i < MOST_COMPARED; i++) {
        const border_point *other = cell[i].first;
        const bool is_beside =
            other != point && other->mesh == point->mesh && other->placement == point->placement;
        if (is_beside ||
            distance3(other->at.position, point->at.position) > fminf(other->tolerance, point->tolerance))
            continue;
        first = first ? first : other;
        if (other != point && !can_weld(search->scene, point, other))
            is_pinned = true;
        else if (!leader)
            leader = other;
    }
    if (leader && leader != point) {
        unite(search->scene, leader->mesh, point->mesh);
        tell_chunks(search, own, leader);
    }
    if (is_pinned) {
        search->scene->meshes[point->mesh].is_pinned = true;
        add_link(search, vertex_id(&first->at), vertex_id(&point->at));
        tell_chunks(search, own, NULL);
    }
}

static int compare_points(const void *first, const void *second)
{
    const border_point *a = first, *b = second;
    if (a->cell != b->cell)
        return a->cell < b->cell ? -1 : 1;
    return compare_links(&(keyed){(uint64_t)a->mesh << 32 | a->placement, vertex_id(&a->at)},
                         &(keyed){(uint64_t)b->mesh << 32 | b->placement, vertex_id(&b->at)});
}

static void judge_bin(border_search *search, border_point *points, size_t count, site *sites)
{
    qsort(points, count, sizeof *points, compare_points);
    for (border_point *at = points, *end = points + count; at < end && !task_failed(search->task);) {
        size_t open = 0;
        for (const uint64_t cell = at->cell; at < end && at->cell == cell;) {
            border_point *first = at++;
            for (; at < end && compare_points(first, at) == 0; at++) {
                first->neighbours ^= at->neighbours;
                first->tolerance = fminf(first->tolerance, at->tolerance);
            }
            sites[open] = (site){first, at};
            open += first->neighbours != 0;
        }
        for (size_t i = 0; open > 1 && i < open; i++)
            if (!sites[i].first->is_visitor)
                judge_site(search, sites[i], sites, open);
    }
}

static void judge_bins(border_search *search, store *points)
{
    task *task = search->task;
    const arena_mark mark = arena_save(&task->scratch);
    for (size_t i = 0; i < store_bin_count(points) && progress_step(task, PROGRESS_UNCHANGED, 1); i++) {
        size_t count = 0;
        border_point *found = store_read_items(points, (uint32_t)store_bin(points, i), sizeof *found,
                                               STORE_CONSUME, &task->scratch, &count);
        site *sites = ARENA_NEW(&task->scratch, site, count);
        if (!task_failed(task))
            judge_bin(search, found, count, sites);
        arena_restore(&task->scratch, mark);
    }
}

/* Collective. Gives every rank the bodies, the pinned meshes and the links that all have found. */
static void share_findings(border_search *search)
{
    task *task = search->task;
    kept_scene *scene = search->scene;
    keyed *own = ARENA_NEW(&task->scratch, keyed, scene->mesh_count);
    size_t count = 0;
    for (uint32_t i = 0; own && i < scene->mesh_count; i++)
        if (scene->meshes[i].is_pinned || body_of(scene, i) != i)
            own[count++] = (keyed){i, (uint64_t)scene->meshes[i].is_pinned << 32 | body_of(scene, i)};
    const keyed *all = comm_gather(&task->comm, own, count, sizeof *own, &task->scratch, &count);
    for (size_t i = 0; i < count; i++) {
        unite(scene, (uint32_t)all[i].key, (uint32_t)all[i].value);
        scene->meshes[all[i].key].is_pinned |= all[i].value >> 32 != 0;
    }
    for (uint32_t i = 0; i < scene->mesh_count; i++)
        scene->meshes[i].body = body_of(scene, i);

    scene->link_count = keep_distinct_links(scene->links, scene->link_count);
    const bool overflows = comm_max_of(&task->comm, !search->has_all_links || scene->link_count > MOST_LINKS);
    keyed *links = comm_gather(&task->comm, scene->links, overflows ? 0 : scene->link_count, sizeof *links,
                               &task->scratch, &count);
    scene->link_count = keep_distinct_links(links, count);
    scene->has_links = !overflows && scene->link_count <= MOST_LINKS &&
                       GROW(scene->links, search->link_capacity, scene->link_count + 1, &task->error);
    if (scene->has_links && scene->link_count)
        memcpy(scene->links, links, scene->link_count * sizeof *links);
}

/* The slot of an id among the chunk's points. */
static local_index *slot_of_id(local_index *table, size_t mask, const mesh *chunk, uint64_t id)
{
    size_t slot = hash_mix(id) & mask;
    while (table[slot] != NO_INDEX && vertex_id(&chunk->vertices[table[slot]]) != id)
        slot = (slot + 1) & mask;
    return &table[slot];
}

static void apply_verdict(mesh *chunk, local_index v, const verdict *verdict)
{
    if (verdict->is_pin) {
        mesh_row(chunk, v)[chunk->layout->width - 1].label = 1;
        return;
    }
    chunk->error = fmax(chunk->error, distance3(chunk->vertices[v].position, verdict->welded.position));
    chunk->vertices[v] = verdict->welded;
}

static void apply_verdicts(work_unit *unit, void *verdicts)
{
    const mesh old = unit->mesh;
    mesh *chunk = &unit->mesh;
    const size_t mask = hash_table_size(old.vertex_count) - 1;
    local_index *table = ARENA_NO_INDICES(unit->scratch, mask + 1),
                *next =
                    ARENA_NEW(unit->scratch, local_index, old.vertex_count); /* vertex of the same point */
    if (!mesh_copy_as(chunk, &old, unit->map->layout, old.layout->width, unit->scratch))
        return;
    for (local_index v = 0; v < old.vertex_count; v++) {
        local_index *slot = slot_of_id(table, mask, &old, vertex_id(&old.vertices[v]));
        next[v] = *slot;
        *slot = v;
    }
    const arena_mark mark = arena_save(unit->scratch);
    for (record_list some; (some = store_take_some(verdicts, unit->index, unit->scratch)).count;
         arena_restore(unit->scratch, mark))
        for (const record *record = some.items; record < some.items + some.count; record++)
            for (const verdict *at = record->bytes, *end = at + record->size / sizeof *at; at < end; at++)
                for (local_index v = *slot_of_id(table, mask, &old, at->id); v != NO_INDEX; v = next[v])
                    apply_verdict(chunk, v, at);
}

/* Collective. False if there is nothing to search. */
static bool plan_search(border_search *search, distributed_mesh *mesh)
{
    cluster_map map = {count_points, search, .access = CHUNK_KEEP};
    map_clusters(mesh, &map);
    const uint64_t *sums = map.totals.sums, most = MOST_PROBES + 2 * mesh->triangles;
    search->most_placements = UINT32_MAX;
    if (sums[0] > most && !task_failed(search->task)) {
        search->most_placements = most / (sums[1] + sums[2]) + 1;
        task_warn(search->task,
                  "only the first %llu placements of each mesh are searched for borders that meet",
                  (unsigned long long)search->most_placements);
    }
    search->bins = (sums[0] < most ? sums[0] : most) / POINTS_PER_BIN + 1;
    return sums[0] && !task_failed(search->task);
}

whittle_status scene_join_borders(kept_scene *scene, distributed_mesh *mesh)
{
    task *task = mesh->task;
    border_search search = {task, scene, TOLERANCE * box_diagonal(&scene->bounds), .has_all_links = true};
    if (scene->placement_count < 2 || !isnormal(search.tolerance) || !plan_search(&search, mesh))
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    store *points = store_create(task), *verdicts = store_create(task);
    send_buffer_open(&search.buffer, task, points, sizeof(border_point));
    map_clusters(mesh, &(cluster_map){send_points, &search, .access = CHUNK_KEEP});
    send_buffer_exchange(&search.buffer);
    arena_restore(&task->scratch, mark);
    send_buffer_open(&search.buffer, task, verdicts, sizeof(verdict));
    judge_bins(&search, points);
    send_buffer_exchange(&search.buffer);
    store_destroy(points);
    share_findings(&search);
    arena_restore(&task->scratch, mark);

    uint64_t found[2] = {search.welds, search.pins};
    comm_sum(&task->comm, found, 2);
    layout layout = mesh->layout;
    if (found[1] && !layout_add(&layout, ATTRIBUTE_PIN, "pin", SCALAR_UINT8, 1))
        fail(&task->error, WHITTLE_BAD_INPUT,
             "the scene has too many attributes to keep its borders together");
    if (found[0] || found[1])
        map_clusters(mesh, &(cluster_map){apply_verdicts, verdicts, CHUNK_CONSUME, mesh, .layout = &layout});
    store_destroy(verdicts);
    return task->error.status;
}
