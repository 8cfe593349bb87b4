/* From cells to clusters. Each subtree of cells goes to one rank, which splits its graph with METIS. What all
 * ranks repeat is a few passes over the cells, of which there is one for thousands of triangles. */
#include "mesh/grow.h"
#include "mesh/hash.h"
#include "partition/assign.h"
#include "partition/cells.h"
#include "partition/graph.h"
#include "partition/partition.h"
#include "store/driver.h"
#include "store/send_buffer.h"
#include <stdlib.h>
#include <string.h>

enum { CELLS_PER_CLUSTER = 3, POINTS_PER_CELL = 8, FACE_WEIGHT = 4 };

typedef struct point_picker {
    uint64_t below; /* of 32 bits of hash */
    uint32_t seed;
    vertex *points;
    size_t count, capacity;
} point_picker;

/* Thins the sample by a hash of the id, so that the choice is the same wherever a vertex is held. */
static void pick_points(work_unit *sample, void *context)
{
    point_picker *picker = context;
    for (const vertex *at = sample->mesh.vertices; at < sample->mesh.vertices + sample->mesh.vertex_count;
         at++)
        if (hash_mix(vertex_id(at) + picker->seed) >> 32 < picker->below &&
            GROW(picker->points, picker->capacity, picker->count + 1, &sample->task->error))
            picker->points[picker->count++] = *at;
}

/* Collective. */
static whittle_status build_cells(cells *cells, distributed_mesh *mesh, uint64_t wanted, uint32_t seed,
                                  arena *arena)
{
    const double corners = 3.0 * (double)mesh->triangles / FACES_PER_SAMPLE;
    point_picker picker = {
        (uint64_t)(fmin(1, (double)POINTS_PER_CELL * cells_rounded(wanted) / corners) * 0x1p32),
        .seed = seed};
    cells_allocate(cells, wanted, arena);
    map_clusters(mesh, &(cluster_map){pick_points, &picker, .access = CHUNK_SAMPLE});
    cells_build(cells, mesh->task, picker.points, picker.count, seed);
    free(picker.points);
    return mesh->task->error.status;
}

typedef struct cell_weigher {
    const cells *cells;
    uint64_t *weights;
    send_buffer edges;
} cell_weigher;

static void weigh_sample(work_unit *sample, void *context)
{
    cell_weigher *weigher = context;
    uint32_t *found = ARENA_NEW(sample->scratch, uint32_t, sample->mesh.vertex_count);
    if (!found)
        return;
    cells_locate(weigher->cells, sample->mesh.vertices, sample->mesh.vertex_count, found);
    for (const uint32_t *cell = found; cell < found + sample->mesh.vertex_count; cell += 3) {
        const uint32_t owner = majority(cell[0], cell[1], cell[2]), subtree = owner / CELLS_PER_SUBTREE;
        const uint32_t other = cell[0] != owner ? cell[0] : cell[1] != owner ? cell[1] : cell[2];
        weigher->weights[owner]++;
        if (other != owner && other / CELLS_PER_SUBTREE == subtree)
            *(uint64_t *)send_buffer_add(
                &weigher->edges,
                comm_share_owner(&sample->task->comm, cells_subtree_count(weigher->cells), subtree),
                subtree) = graph_edge_key(owner % CELLS_PER_SUBTREE, other % CELLS_PER_SUBTREE);
    }
}

/* Collective. Counts this rank's sampled faces in each cell, and sends those that join two to their subtree.
 */
static whittle_status weigh_cells(const cells *cells, distributed_mesh *set, uint64_t *weights, store *edges)
{
    cell_weigher weigher = {.cells = cells};
    weigher.weights = weights;
    send_buffer_open(&weigher.edges, set->task, edges, sizeof(uint64_t));
    map_clusters(set, &(cluster_map){weigh_sample, &weigher, .access = CHUNK_SAMPLE});
    return send_buffer_exchange(&weigher.edges);
}

static uint32_t subtree_size(const cells *cells)
{
    return cells_count(cells) / cells_subtree_count(cells);
}

/* The subtrees share the clusters by weight, with one at least for each. `firsts` ends with their total. */
static void number_clusters(const cells *cells, const uint64_t *weights, uint32_t wanted, uint32_t *firsts)
{
    uint64_t total = 0, sum = 0;
    for (uint32_t cell = 0; cell < cells_count(cells); cell++)
        total += weights[cell];
    firsts[0] = 0;
    for (uint32_t subtree = 0, cell = 0; subtree < cells_subtree_count(cells); subtree++) {
        for (const uint32_t end = cell + subtree_size(cells); cell < end; cell++)
            sum += weights[cell];
        const uint32_t due = (uint32_t)round((double)wanted * (double)(sum + 1) / (double)(total + 1));
        firsts[subtree + 1] = due > firsts[subtree] ? due : firsts[subtree] + 1;
    }
}

static bool build_graph(graph *graph, uint32_t size, uint64_t *weights, store *found, uint32_t subtree,
                        arena *arena)
{
    size_t count = 0;
    const uint64_t *keys = store_read_items(found, subtree, sizeof *keys, STORE_CONSUME, arena, &count);
    keyed *edges = ARENA_NEW(arena, keyed, count + size / 2);
    if (arena_failed(arena))
        return false;
    for (size_t i = 0; i < count; i++)
        edges[i] = (keyed){keys[i], FACE_WEIGHT};
    /* Light edges between neighbours in space keep scattered islands together. */
    for (uint32_t pair = 0; pair < size / 2; pair++)
        edges[count++] = (keyed){graph_edge_key(2 * pair, 2 * pair + 1), 1};
    return graph_build(graph, size, weights, edges, graph_merge_edges(edges, count, arena), arena);
}

/* Collective. Gives each cell's cluster, or NULL. */
static const uint32_t *split_subtrees(const cells *cells, uint64_t *weights, store *edges,
                                      const uint32_t *firsts, task *task)
{
    arena *scratch = &task->scratch;
    const uint32_t size = subtree_size(cells);
    const share own = comm_share(&task->comm, cells_subtree_count(cells));
    size_t count = (own.end - own.begin) * size;
    uint32_t *clusters = ARENA_NEW(scratch, uint32_t, count);
    const arena_mark mark = arena_save(scratch);
    for (uint64_t subtree = own.begin; subtree < own.end && !task_failed(task); subtree++) {
        uint32_t *found = clusters + (subtree - own.begin) * size;
        graph graph;
        if (build_graph(&graph, size, weights + subtree * size, edges, (uint32_t)subtree, scratch) &&
            graph_split(&graph, firsts[subtree + 1] - firsts[subtree], found, scratch))
            for (uint32_t cell = 0; cell < size; cell++)
                found[cell] += firsts[subtree];
        arena_restore(scratch, mark);
    }
    return comm_gather(&task->comm, clusters, count, sizeof *clusters, scratch, &count);
}

/* Collective. */
static void group_cells(partition *plan, distributed_mesh *mesh, uint32_t wanted, bool local)
{
    task *task = mesh->task;
    const cells *cells = plan->cells;
    store *edges = store_create(task);
    uint64_t *held = ARENA_ZEROED(&task->scratch, uint64_t, cells_count(cells));
    uint64_t *weights = ARENA_NEW(&task->scratch, uint64_t, cells_count(cells));
    uint32_t *firsts = ARENA_NEW(&task->scratch, uint32_t, cells_subtree_count(cells) + 1);
    const uint32_t *clusters = NULL;
    if (weigh_cells(cells, mesh, held, edges) == WHITTLE_OK) {
        comm_sum(&task->comm, memcpy(weights, held, cells_count(cells) * sizeof *held), cells_count(cells));
        const moment start = moment_now();
        number_clusters(cells, weights, wanted, firsts);
        add_time_since(&task->progress.serial, start);
        clusters = split_subtrees(cells, weights, edges, firsts, task);
    }
    store_destroy(edges);
    if (!clusters)
        return;
    memcpy(plan->cluster_of_cell, clusters, cells_count(cells) * sizeof *clusters);
    plan->cluster_count = firsts[cells_subtree_count(cells)];
    assign_clusters(plan, weights, local ? held : NULL, task);
}

static whittle_status make_plan(partition *plan, distributed_mesh *mesh, uint32_t triangles, uint32_t seed,
                                bool local, arena *arena)
{
    task *task = mesh->task;
    const uint64_t wanted = (mesh->triangles + triangles / 2) / triangles;
    const uint32_t cell_count = cells_rounded(CELLS_PER_CLUSTER * wanted);
    *plan = (partition){.cluster_count = 1};
    plan->ranks = ARENA_ZEROED(arena, int, wanted + cell_count / CELLS_PER_SUBTREE + 1);
    if (wanted > 1) {
        plan->cells = ARENA_NEW(arena, cells, 1);
        plan->cluster_of_cell = ARENA_NEW(arena, uint32_t, cell_count);
    }
    if (task_failed(task) || !plan->cells ||
        build_cells(plan->cells, mesh, cell_count, seed, arena) != WHITTLE_OK)
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    group_cells(plan, mesh, (uint32_t)wanted, local);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

whittle_status partition_plan(partition *plan, distributed_mesh *mesh, uint32_t triangles, uint32_t seed,
                              arena *arena)
{
    return make_plan(plan, mesh, triangles, seed, false, arena);
}

whittle_status partition_plan_locally(partition *plan, distributed_mesh *mesh, uint32_t triangles,
                                      uint32_t seed, arena *arena)
{
    return make_plan(plan, mesh, triangles, seed, true, arena);
}

void partition_locate(const partition *plan, const vertex *vertices, size_t count, uint32_t *clusters)
{
    if (plan->cells)
        cells_locate(plan->cells, vertices, count, clusters);
    for (size_t i = 0; i < count; i++)
        clusters[i] = plan->cells ? plan->cluster_of_cell[clusters[i]] : 0;
}
