/* From cells to clusters. The rank that built a subtree of cells splits its graph with METIS. */
#include "mesh/grow.h"
#include "mesh/hash.h"
#include "partition/assign.h"
#include "partition/edge_direction.h"
#include "partition/graph.h"
#include "store/driver.h"
#include "store/send_buffer.h"
#include <stdlib.h>

/* METIS evens out cells of unequal weight, so a few points for each are enough. docs/cluster.md has what it
 * gains with this many cells. */
enum { CELLS_PER_CLUSTER = 3, POINTS_PER_CELL = 8 };
enum {
    FACE_WEIGHT = 4
}; /* of a sampled face that joins two cells, against 1 for being siblings in the tree */

/* METIS cannot join cells of different subtrees, so the faces between those end up locked. Where a split
 * parts the two ends of long slivers, as on a CAD cylinder, the cells are made again and not split along
 * those. */
static const double MOST_CROSSING_SHARE = 0.125;

typedef struct point_picker {
    uint64_t below; /* of 32 bits of hash */
    uint32_t seed;
    vertex *points;
    size_t count, capacity;
} point_picker;

/* The points take up to 0.1 bytes a triangle, and come when reading has just filled the budget. */
static bool make_room_for_point(point_picker *picker, task *task)
{
    return picker->count < picker->capacity ||
           (pool_make_room(&task->pool, 3 * picker->count / 2 * sizeof(vertex)) &&
            GROW(picker->points, picker->capacity, picker->count + 1, &task->error));
}

/* Thins the sample by a hash of the id, so that the choice is the same wherever a vertex is held. */
static void pick_points(work_unit *sample, void *context)
{
    point_picker *picker = context;
    for (const vertex *at = sample->mesh.vertices; at < sample->mesh.vertices + sample->mesh.vertex_count;
         at++)
        if (hash_mix(vertex_id(at) + picker->seed) >> 32 < picker->below &&
            make_room_for_point(picker, sample->task))
            picker->points[picker->count++] = *at;
}

/* Collective. */
static whittle_status build_cells(cells *cells, distributed_mesh *mesh, uint32_t seed, const double *unsplit)
{
    const double corners = 3.0 * (double)mesh->triangles / FACES_PER_SAMPLE;
    point_picker picker = {
        (uint64_t)(fmin(1, (double)POINTS_PER_CELL * cells_count(cells) / corners) * 0x1p32), .seed = seed};
    map_clusters(mesh, &(cluster_map){pick_points, &picker, .access = CHUNK_SAMPLE});
    cells_build(cells, mesh->task, picker.points, picker.count, seed, unsplit);
    free(picker.points);
    return mesh->task->error.status;
}

typedef struct cell_weigher {
    cells cells;
    uint64_t *subtree_weights;
    send_buffer edges;     /* a bin for each subtree */
    double crossing_share; /* of the faces, that have corners in several subtrees */
} cell_weigher;

enum { SAMPLED_FACES, CROSSING_FACES };

static void weigh_sample(work_unit *sample, void *context)
{
    cell_weigher *weigher = context;
    uint32_t *found = ARENA_NEW(sample->scratch, uint32_t, sample->mesh.vertex_count);
    keyed *edges = ARENA_NEW(sample->scratch, keyed, 2 * (size_t)sample->mesh.face_count);
    if (arena_failed(sample->scratch))
        return;
    sample->totals.sums[SAMPLED_FACES] = sample->mesh.face_count;
    cells_locate(&weigher->cells, sample->mesh.vertices, sample->mesh.vertex_count, found);
    const size_t count = graph_count_faces(found, sample->mesh.face_count, edges, sample->scratch);
    for (const keyed *edge = edges; edge < edges + count; edge++) {
        const uint32_t a = (uint32_t)(edge->key >> 32), b = (uint32_t)edge->key,
                       subtree = a / CELLS_PER_SUBTREE;
        const int owner =
            comm_share_owner(&sample->task->comm, cells_subtree_count(&weigher->cells), subtree);
        weigher->subtree_weights[subtree] += a == b ? edge->value : 0;
        if (b / CELLS_PER_SUBTREE != subtree)
            sample->totals.sums[CROSSING_FACES] += edge->value;
        else
            *(keyed *)send_buffer_add(&weigher->edges, owner, subtree) =
                (keyed){graph_edge_key(a % CELLS_PER_SUBTREE, b % CELLS_PER_SUBTREE), edge->value};
    }
}

/* Collective. Sends the graph_count_faces of the samples to their subtrees, and sums the subtrees' weights.
 */
static whittle_status weigh_cells(cell_weigher *weigher, distributed_mesh *mesh, store *edges)
{
    task *task = mesh->task;
    const arena_mark mark = arena_save(&task->scratch);
    cells_fetch(&weigher->cells, task, mesh);
    send_buffer_open(&weigher->edges, task, edges, sizeof(keyed));
    cluster_map map = {weigh_sample, weigher, .access = CHUNK_SAMPLE};
    map_clusters(mesh, &map);
    weigher->crossing_share =
        (double)map.totals.sums[CROSSING_FACES] / ((double)map.totals.sums[SAMPLED_FACES] + 1);
    send_buffer_exchange(&weigher->edges);
    arena_restore(&task->scratch, mark);
    comm_sum(&task->comm, weigher->subtree_weights, cells_subtree_count(&weigher->cells));
    return task->error.status;
}

static bool build_graph(graph *graph, uint32_t size, store *found, uint32_t subtree, arena *arena)
{
    size_t count = 0, edge_count = 0;
    const keyed *faces = store_read_items(found, subtree, sizeof *faces, STORE_CONSUME, arena, &count);
    keyed *edges = ARENA_NEW(arena, keyed, count + size / 2);
    uint64_t *weights = ARENA_ZEROED(arena, uint64_t, size);
    if (arena_failed(arena))
        return false;
    for (const keyed *at = faces; at < faces + count; at++)
        if (at->key >> 32 == (uint32_t)at->key)
            weights[at->key >> 32] += at->value;
        else
            edges[edge_count++] = (keyed){at->key, FACE_WEIGHT * at->value};
    /* Light edges between neighbours in space keep scattered islands together. */
    for (uint32_t pair = 0; pair < size / 2; pair++)
        edges[edge_count++] = (keyed){graph_edge_key(2 * pair, 2 * pair + 1), 1};
    return graph_build(graph, size, weights, edges, graph_merge_edges(edges, edge_count, arena), arena);
}

/* The subtrees share the clusters by weight, with one at least for each. Gives their number. */
static uint32_t split_subtrees(const cells *cells, const uint64_t *weights, store *edges, uint64_t wanted,
                               task *task)
{
    const uint32_t subtrees = cells_subtree_count(cells), size = cells_subtree_size(cells);
    const share own = comm_share(&task->comm, subtrees);
    const arena_mark mark = arena_save(&task->scratch);
    uint64_t total = 0, sum = 0;
    uint32_t end = 0;
    for (uint32_t i = 0; i < subtrees; i++)
        total += weights[i];
    for (uint32_t i = 0; i < subtrees; i++) {
        sum += weights[i];
        const uint32_t first = end,
                       due = (uint32_t)round((double)wanted * (double)(sum + 1) / (double)(total + 1));
        end = due > first ? due : first + 1;
        graph graph;
        if (i >= own.begin && i < own.end && build_graph(&graph, size, edges, i, &task->scratch) &&
            graph_split(&graph, end - first, cells->own[i - own.begin].clusters, &task->scratch))
            for (uint32_t cell = 0; cell < size; cell++)
                cells->own[i - own.begin].clusters[cell] += first;
        arena_restore(&task->scratch, mark);
    }
    return end;
}

/* Collective. Builds the cells and groups them. Gives the share of the faces that join several subtrees. */
static double cut_into_clusters(partition *plan, distributed_mesh *mesh, uint64_t wanted, uint32_t seed,
                                const double *unsplit)
{
    task *task = mesh->task;
    cells *cells = &plan->cells;
    cells_allocate(cells, &task->comm, CELLS_PER_CLUSTER * wanted, &task->scratch);
    if (build_cells(cells, mesh, seed, unsplit) != WHITTLE_OK)
        return 0;
    const arena_mark mark = arena_save(&task->scratch);
    store *edges = store_create(task);
    cell_weigher weigher = {*cells, .subtree_weights =
                                        ARENA_ZEROED(&task->scratch, uint64_t, cells_subtree_count(cells))};
    if (weigh_cells(&weigher, mesh, edges) == WHITTLE_OK)
        plan->cluster_count = split_subtrees(cells, weigher.subtree_weights, edges, wanted, task);
    store_destroy(edges);
    arena_restore(&task->scratch, mark);
    return weigher.crossing_share;
}

whittle_status partition_cut(partition *plan, distributed_mesh *mesh, uint32_t triangles, uint32_t seed)
{
    task *task = mesh->task;
    arena *arena = &task->scratch;
    const uint64_t wanted = (mesh->triangles + triangles / 2) / triangles;
    *plan = (partition){.cluster_count = 1};
    double direction[3];
    if (wanted > 1 && cut_into_clusters(plan, mesh, wanted, seed, NULL) > MOST_CROSSING_SHARE &&
        find_edge_direction(mesh, direction) == WHITTLE_OK)
        cut_into_clusters(plan, mesh, wanted, seed, direction);
    cells_fetch(&plan->cells, task, mesh);
    while (plan->cluster_count >> plan->node_shift > NODES_PER_RANK * (uint64_t)task->comm.size)
        plan->node_shift++;
    plan->rank_of_node = ARENA_ZEROED(arena, int, (plan->cluster_count >> plan->node_shift) + 1);
    return task->error.status;
}

whittle_status partition_plan(partition *plan, distributed_mesh *mesh, uint32_t triangles, uint32_t seed)
{
    partition_cut(plan, mesh, triangles, seed);
    return assign_clusters(plan, mesh, NULL, false);
}

void partition_locate(const partition *plan, const vertex *vertices, size_t count, uint32_t *clusters)
{
    if (plan->cells.top)
        cells_locate(&plan->cells, vertices, count, clusters);
    for (size_t i = 0; i < count; i++)
        clusters[i] = plan->cells.top ? cells_subtree(&plan->cells, clusters[i] / CELLS_PER_SUBTREE)
                                            ->clusters[clusters[i] % CELLS_PER_SUBTREE]
                                      : 0;
}
