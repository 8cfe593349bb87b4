/* From cells to clusters. Each subtree of cells goes to one rank, which splits its graph with METIS. What all
 * ranks repeat is a few passes over the cells, of which there is one for thousands of triangles. */
#include "mesh/hash.h"
#include "partition/assign.h"
#include "partition/cells.h"
#include "partition/graph.h"
#include "partition/partition.h"
#include "store/send_buffer.h"
#include <string.h>

enum { CELLS_PER_CLUSTER = 3, POINTS_PER_CELL = 8, FACE_WEIGHT = 4 };

/* Thins the sample by a hash of the id, so that the choice is the same wherever a vertex is held. Returns how
 * many points there are, which may be more than `room`. */
static size_t pick_points(distributed_mesh *set, uint64_t wanted, uint32_t seed, vertex *points, size_t room)
{
    const double corners = 3.0 * (double)set->triangles / FACES_PER_SAMPLE;
    const uint64_t below = (uint64_t)(fmin(1, (double)wanted / corners) * 0x1p32);
    arena *scratch = &set->task->scratch;
    const arena_mark mark = arena_save(scratch);
    size_t count = 0;
    mesh sample;
    for (size_t chunk = 0; chunk < chunk_count(set) && chunk_read_sample(set, chunk, scratch, &sample);
         chunk++) {
        for (local_index v = 0; v < sample.vertex_count; v++)
            if (hash_mix(vertex_id(&sample.vertices[v]) + seed) >> 32 < below && count++ < room)
                points[count - 1] = sample.vertices[v];
        arena_restore(scratch, mark);
    }
    return arena_failed(scratch) ? 0 : count;
}

/* Collective. */
static whittle_status build_cells(cells *cells, distributed_mesh *mesh, uint64_t wanted, uint32_t seed,
                                  arena *arena)
{
    task *task = mesh->task;
    const uint64_t wanted_points = (uint64_t)POINTS_PER_CELL * cells_rounded(wanted);
    cells_allocate(cells, wanted, arena);
    const arena_mark mark = arena_save(&task->scratch);
    vertex *points = NULL;
    size_t room = 0, count = (wanted_points + wanted_points / 4) / (size_t)task->size + 64;
    while (count > room) { /* twice only when this rank holds more than its share */
        arena_restore(&task->scratch, mark);
        room = count;
        points = ARENA_NEW(&task->scratch, vertex, room);
        count = task_failed(task) ? 0 : pick_points(mesh, wanted_points, seed, points, room);
    }
    cells_build(cells, task, points, count, seed);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

static void weigh_sample(const cells *cells, const mesh *sample, uint64_t *weights, send_buffer *edges)
{
    uint32_t *found = ARENA_NEW(&edges->task->scratch, uint32_t, sample->vertex_count);
    if (!found)
        return;
    cells_locate(cells, sample->vertices, sample->vertex_count, found);
    for (const uint32_t *cell = found; cell < found + sample->vertex_count; cell += 3) {
        const uint32_t owner = majority(cell[0], cell[1], cell[2]), subtree = owner / CELLS_PER_SUBTREE;
        const uint32_t other = cell[0] != owner ? cell[0] : cell[1] != owner ? cell[1] : cell[2];
        weights[owner]++;
        if (other != owner && other / CELLS_PER_SUBTREE == subtree)
            *(uint64_t *)send_buffer_add(
                edges, comm_share_owner(edges->task, cells_subtree_count(cells), subtree), subtree) =
                graph_edge_key(owner % CELLS_PER_SUBTREE, other % CELLS_PER_SUBTREE);
    }
}

/* Collective. Counts this rank's sampled faces in each cell, and sends those that join two to
 * their subtree. */
static whittle_status weigh_cells(const cells *cells, distributed_mesh *set, uint64_t *weights, store *edges)
{
    task *task = set->task;
    send_buffer buffer;
    send_buffer_open(&buffer, task, edges, sizeof(uint64_t));
    const arena_mark mark = arena_save(&task->scratch);
    mesh sample;
    for (size_t chunk = 0; chunk < chunk_count(set) && chunk_read_sample(set, chunk, &task->scratch, &sample);
         chunk++) {
        weigh_sample(cells, &sample, weights, &buffer);
        arena_restore(&task->scratch, mark);
    }
    return send_buffer_exchange(&buffer);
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
    const share own = comm_share(task, cells_subtree_count(cells));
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
    return comm_gather(task, clusters, count, sizeof *clusters, scratch, &count);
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
        comm_sum(task, memcpy(weights, held, cells_count(cells) * sizeof *held), cells_count(cells));
        const moment start = progress_now();
        number_clusters(cells, weights, wanted, firsts);
        progress_was_serial(&task->progress, start);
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
    if (collective_status(task) != WHITTLE_OK || !plan->cells ||
        build_cells(plan->cells, mesh, cell_count, seed, arena) != WHITTLE_OK)
        return task->error.status;
    const arena_mark mark = arena_save(&task->scratch);
    group_cells(plan, mesh, (uint32_t)wanted, local);
    arena_restore(&task->scratch, mark);
    return collective_status(task);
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
