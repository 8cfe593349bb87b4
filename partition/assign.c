/* The clusters' graph is split among the hosts, on rank 0, and then each host's part among its ranks, on the
 * host's first rank. An anchor node for each host or rank is joined to the clusters by the faces that it
 * holds of them, so an edge that is cut stands for faces that move, now or in the next round. After
 * Catalyurek and others, "A repartitioning hypergraph model for dynamic load balancing", 2009. */
#include "partition/assign.h"
#include "mesh/grow.h"
#include "mesh/hash.h"
#include "partition/graph.h"
#include "store/driver.h"
#include "store/send_buffer.h"
#include <stdlib.h>
#include <string.h>

/* The work on a face varies twofold by region, which spreading evens out. A few ranks on one host gain more
 * by that than the copies cost them. */
enum { FEW_RANKS = 8 };
/* They need the clusters' weights more than their borders. Counting all samples took 1% of a run on two. */
enum { FEW_RANKS_STEP = 4 };
/* A face on a border, against one that moves now. From 2 to 24, the bytes exchanged differed by 3%. */
enum { BORDER_WEIGHT = 8 };
/* How much worse than the best balance a rank's load may be, so that its clusters can stay. */
static const double BALANCE_SLACK = 1.02;
/* METIS is not tried on a lighter cut than this, such as a file in order gives, nor with fewer nodes for each
 * part. It took 25 ms on 64 ranks, which was 4% of their time, and gained nothing there. */
static const double GOOD_CUT = 0.2;
enum { LEAST_NODES_FOR_METIS = 4 };

/* The graph_count_faces of this rank's samples. */
typedef struct face_counts {
    const partition *plan;
    uint32_t step; /* between the sampled faces that count */
    keyed *edges;
    size_t count, capacity;
} face_counts;

static void count_sample(work_unit *sample, void *context)
{
    face_counts *counts = context;
    const uint32_t shift = counts->plan->node_shift, step = counts->step;
    vertex *vertices = sample->mesh.vertices;
    size_t faces = 0;
    for (size_t face = hash_mix(sample->order) % step; face < sample->mesh.face_count; face += step)
        memmove(vertices + 3 * faces++, vertices + 3 * face, sizeof(vertex[3]));
    uint32_t *nodes = ARENA_NEW(sample->scratch, uint32_t, 3 * faces);
    if (counts->count + 2 * faces >= counts->capacity)
        counts->count = graph_merge_edges(counts->edges, counts->count, sample->scratch);
    if (!nodes || !GROW(counts->edges, counts->capacity, counts->count + 2 * faces + 1, &sample->task->error))
        return;
    partition_locate(counts->plan, vertices, 3 * faces, nodes);
    for (size_t corner = 0; corner < 3 * faces; corner++)
        nodes[corner] >>= shift;
    counts->count += graph_count_faces(nodes, faces, counts->edges + counts->count, sample->scratch);
}

/* Collective. A larger node has a longer border, so a thinner sample still finds its neighbours. */
static face_counts count_faces(const partition *plan, distributed_mesh *mesh, uint32_t step)
{
    face_counts counts = {plan, .step = step << plan->node_shift / 2};
    map_clusters(mesh, &(cluster_map){count_sample, &counts, .access = CHUNK_SAMPLE});
    counts.count = graph_merge_edges(counts.edges, counts.count, &mesh->task->scratch);
    return counts;
}

/* Faces that join two nodes, or lie in one if the ends are equal. */
typedef struct held_faces {
    uint32_t ends[2], count;
    uint32_t holder : 31, is_dense : 1; /* the dense level only follows, and adds no work */
} held_faces;

/* A part is a host or a rank. */
typedef struct part {
    int rank;      /* its first */
    double size;   /* in ranks */
    double load;   /* for each of them */
    uint64_t pull; /* the weight of its edges to the node in hand */
} part;

/* One split of the nodes that are on this rank. The graph has those nodes, and then the parts' anchors. */
typedef struct splitter {
    uint32_t shift; /* a node is 2^shift of the plan's */
    uint32_t node_count, part_count;
    part *parts;
    uint32_t *node_index, *part_index; /* for all nodes and all ranks; NO_INDEX where they take no part */
    graph graph;
    uint32_t *part_of;
} splitter;

static void list_parts(splitter *splitter, const comm *comm, const int *hosts, bool among_hosts)
{
    for (int rank = 0; rank < comm->size; rank++) {
        const int first = among_hosts ? hosts[rank] : rank;
        splitter->part_index[rank] = NO_INDEX;
        if (!among_hosts && hosts[rank] != comm->rank)
            continue;
        if (first == rank) {
            splitter->part_index[rank] = splitter->part_count;
            splitter->parts[splitter->part_count++] = (part){.rank = rank};
        }
        splitter->part_index[rank] = splitter->part_index[first];
        splitter->parts[splitter->part_index[rank]].size++;
    }
}

static bool build_graph(splitter *splitter, store *faces, arena *arena)
{
    size_t count = 0, edge_count = 0;
    const held_faces *held = store_read_items(faces, 0, sizeof *held, STORE_CONSUME, arena, &count);
    const uint32_t nodes = splitter->node_count, all = nodes + splitter->part_count;
    uint64_t *weights = ARENA_ZEROED(arena, uint64_t, all);
    keyed *edges = ARENA_NEW(arena, keyed, count + nodes);
    if (arena_failed(arena))
        return false;
    for (const held_faces *at = held; at < held + count; at++) {
        const uint32_t a = splitter->node_index[at->ends[0] >> splitter->shift],
                       b = splitter->node_index[at->ends[1] >> splitter->shift],
                       holder = splitter->part_index[at->holder];
        const bool is_inside = at->ends[0] == at->ends[1];
        weights[a] += is_inside && !at->is_dense ? at->count : 0;
        if (is_inside && holder != NO_INDEX)
            edges[edge_count++] = (keyed){graph_edge_key(a, nodes + holder), at->count};
        else if (a != b && b != NO_INDEX)
            edges[edge_count++] = (keyed){graph_edge_key(a, b), (uint64_t)BORDER_WEIGHT * at->count};
    }
    /* Near numbers are mostly near in space, which keeps islands together, and neighbours that the sample
     * missed. */
    for (uint32_t node = 1; node < nodes; node++)
        edges[edge_count++] = (keyed){graph_edge_key(node - 1, node), 1};
    return graph_build(&splitter->graph, all, weights, edges, graph_merge_edges(edges, edge_count, arena),
                       arena);
}

/* Each of METIS's parts goes to a host or rank whose anchor it has, or else to one that is left over. */
static bool split_with_metis(splitter *splitter, arena *scratch)
{
    const uint32_t parts = splitter->part_count;
    uint32_t *part_of = splitter->part_of, *anchors = part_of + splitter->node_count;
    uint32_t *owners = ARENA_NO_INDICES(scratch, parts);
    if (!owners || !graph_split(&splitter->graph, parts, part_of, scratch))
        return false;
    for (uint32_t part = parts; part--;)
        owners[anchors[part]] = part;
    for (uint32_t part = 0, unowned = 0; part < parts; part++) {
        const bool is_left_over = owners[anchors[part]] != part;
        while (is_left_over && owners[unowned] != NO_INDEX)
            unowned++;
        owners[is_left_over ? unowned : anchors[part]] = part;
    }
    for (uint32_t node = 0; node < splitter->graph.node_count; node++)
        part_of[node] = node < splitter->node_count ? owners[part_of[node]] : node - splitter->node_count;
    return true;
}

/* Of the parts whose load would stay within `limit`: the node's own, or else the one that it is most joined
 * to. Without any, the one with the least load. */
static uint32_t choose_part(const splitter *splitter, uint32_t node, double limit)
{
    const graph *graph = &splitter->graph;
    part *parts = splitter->parts;
    for (uint32_t edge = graph->edge_start[node]; edge < graph->edge_start[node + 1]; edge++)
        if (splitter->part_of[graph->neighbours[edge]] != NO_INDEX)
            parts[splitter->part_of[graph->neighbours[edge]]].pull += graph->edge_weights[edge];
    uint32_t best = 0;
    double best_score = -INFINITY;
    for (uint32_t i = 0; i < splitter->part_count; i++) {
        const double load = parts[i].load + (double)graph->node_weights[node] / parts[i].size,
                     pull = i == splitter->part_of[node] ? INFINITY : (double)parts[i].pull,
                     score = load <= limit && pull > 0 ? pull : -load;
        best = score > best_score ? i : best;
        best_score = fmax(score, best_score);
        parts[i].pull = 0;
    }
    return best;
}

/* Places the nodes, by falling key, and gives the greatest load. A limit of 0 spreads them with no regard to
 * where they are. */
static double fill_parts(splitter *splitter, keyed *order, double limit)
{
    double greatest = 0;
    sort_keyed(order, order + splitter->node_count, splitter->node_count);
    for (uint32_t i = 0; i < splitter->part_count; i++)
        splitter->parts[i].load = 0;
    for (uint32_t i = splitter->node_count; i--;) {
        const uint32_t node = (uint32_t)order[i].value;
        part *chosen = &splitter->parts[splitter->part_of[node] = choose_part(splitter, node, limit)];
        chosen->load += (double)splitter->graph.node_weights[node] / chosen->size;
        greatest = fmax(greatest, chosen->load);
    }
    return greatest;
}

/* Places first the nodes of which one part holds most faces, so that the others move. Gives the share of all
 * edges' weight that is then cut. */
static double fill_by_holding(splitter *splitter, keyed *order, double limit)
{
    const graph *graph = &splitter->graph;
    for (uint32_t node = 0; node < splitter->node_count; node++) {
        order[node] = (keyed){0, node};
        for (uint32_t edge = graph->edge_start[node]; edge < graph->edge_start[node + 1]; edge++)
            if (graph->neighbours[edge] >= splitter->node_count &&
                graph->edge_weights[edge] > order[node].key)
                order[node].key = graph->edge_weights[edge];
    }
    fill_parts(splitter, order, limit);
    uint64_t cut = 0, all = 1;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        for (uint32_t edge = graph->edge_start[node]; edge < graph->edge_start[node + 1]; edge++) {
            all += graph->edge_weights[edge];
            cut += splitter->part_of[graph->neighbours[edge]] != splitter->part_of[node]
                       ? graph->edge_weights[edge]
                       : 0;
        }
    }
    return (double)cut / (double)all;
}

/* Spreading the heaviest nodes first gives the best balance, and the other ways are held to that. Leaving
 * nodes where they are suits a mesh that is already in order, where METIS alone moved 40% more bytes.
 * Otherwise METIS halves the borders, so it is tried and the lighter cut is kept. */
static void split_nodes(splitter *splitter, bool is_spread, arena *scratch)
{
    const uint32_t nodes = splitter->node_count, all = splitter->graph.node_count;
    keyed *order = ARENA_NEW(scratch, keyed, 2 * (size_t)nodes);
    uint32_t *in_place = splitter->part_of = ARENA_ZEROED(scratch, uint32_t, all);
    uint32_t *by_metis = ARENA_NEW(scratch, uint32_t, all);
    if (arena_failed(scratch))
        return;
    for (uint32_t node = 0; node < nodes; node++)
        order[node] = (keyed){splitter->graph.node_weights[node], node};
    const double limit = BALANCE_SLACK * fill_parts(splitter, order, 0);
    if (is_spread)
        return;
    for (uint32_t node = 0; node < all; node++)
        in_place[node] = node < nodes ? NO_INDEX : node - nodes;
    const double cut = fill_by_holding(splitter, order, limit);
    if (cut < GOOD_CUT || nodes < LEAST_NODES_FOR_METIS * splitter->part_count)
        return;
    splitter->part_of = by_metis;
    if (!split_with_metis(splitter, scratch) || fill_by_holding(splitter, order, limit) > cut)
        splitter->part_of = in_place;
}

typedef struct placement {
    uint32_t node;
    int rank;
} placement;

typedef struct assigner {
    task *task;
    uint32_t node_count;
    int *rank_of_node;
    const int *hosts; /* of each rank */
    bool is_spread;
    face_counts counts[2]; /* of the mesh, and of the dense level */
} assigner;

/* Gives new ranks for the nodes that are on this rank, and their number. */
static size_t place_own_nodes(const assigner *assigner, store *faces, bool among_hosts, placement **placed)
{
    const comm *comm = &assigner->task->comm;
    arena *scratch = &assigner->task->scratch;
    splitter splitter = {.parts = ARENA_NEW(scratch, part, (size_t)comm->size),
                         .node_index = ARENA_NEW(scratch, uint32_t, assigner->node_count),
                         .part_index = ARENA_NEW(scratch, uint32_t, (size_t)comm->size)};
    if (arena_failed(scratch))
        return 0;
    list_parts(&splitter, comm, assigner->hosts, among_hosts);
    while (assigner->node_count >> splitter.shift > NODES_PER_RANK * splitter.part_count && among_hosts)
        splitter.shift++;
    for (uint32_t node = 0; node < assigner->node_count; node += 1u << splitter.shift)
        splitter.node_index[node >> splitter.shift] =
            assigner->rank_of_node[node] == comm->rank ? splitter.node_count++ : NO_INDEX;
    if (build_graph(&splitter, faces, scratch))
        split_nodes(&splitter, assigner->is_spread, scratch);
    *placed = ARENA_NEW(scratch, placement, (size_t)splitter.node_count << splitter.shift);
    size_t count = 0;
    for (uint32_t node = 0; !arena_failed(scratch) && node < assigner->node_count; node++) {
        const uint32_t index = splitter.node_index[node >> splitter.shift];
        if (index != NO_INDEX)
            (*placed)[count++] = (placement){node, splitter.parts[splitter.part_of[index]].rank};
    }
    return count;
}

/* Collective. Passes the nodes on from the ranks that have them: to the hosts' first ranks, or to all ranks.
 */
static void pass_nodes_on(const assigner *assigner, bool among_hosts)
{
    task *task = assigner->task;
    const arena_mark mark = arena_save(&task->scratch);
    send_buffer faces;
    send_buffer_open(&faces, task, store_create(task), sizeof(held_faces));
    for (int level = 0; level < 2; level++) {
        for (size_t i = 0; i < assigner->counts[level].count && !task_failed(task); i++) {
            const keyed edge = assigner->counts[level].edges[i];
            *(held_faces *)send_buffer_add(&faces, assigner->rank_of_node[edge.key >> 32], 0) =
                (held_faces){{(uint32_t)(edge.key >> 32), (uint32_t)edge.key},
                             (uint32_t)edge.value,
                             (uint32_t)task->comm.rank & INT32_MAX,
                             level > 0};
        }
    }
    send_buffer_exchange(&faces);
    const moment start = moment_now();
    placement *placed = NULL;
    size_t count = task->comm.rank == (among_hosts ? 0 : task->comm.host)
                       ? place_own_nodes(assigner, faces.store, among_hosts, &placed)
                       : 0;
    add_time_since(&task->progress.serial, start);
    store_destroy(faces.store);
    placed = comm_gather(&task->comm, placed, count, sizeof *placed, &task->scratch, &count);
    for (size_t i = 0; i < count; i++)
        assigner->rank_of_node[placed[i].node] = placed[i].rank;
    arena_restore(&task->scratch, mark);
}

whittle_status assign_clusters(partition *plan, distributed_mesh *mesh, distributed_mesh *dense, bool is_even)
{
    task *task = mesh->task;
    comm *comm = &task->comm;
    if (comm->size == 1 || plan->cluster_count == 1)
        return task->error.status;
    const bool is_one_host = comm->host_size == comm->size, is_few = is_one_host && comm->size <= FEW_RANKS;
    assigner assigner = {task, ((plan->cluster_count - 1) >> plan->node_shift) + 1, plan->rank_of_node,
                         .is_spread = is_few && !is_even};
    assigner.counts[0] = count_faces(plan, mesh, is_few ? FEW_RANKS_STEP : 1);
    if (dense && !assigner.is_spread && cells_fetch(&plan->cells, task, dense) == WHITTLE_OK)
        assigner.counts[1] = count_faces(plan, dense, 1);
    const arena_mark mark = arena_save(&task->scratch);
    assigner.hosts = comm_gather(comm, &comm->host, 1, sizeof(int), &task->scratch, &(size_t){0});
    if (!is_one_host)
        pass_nodes_on(&assigner, true);
    pass_nodes_on(&assigner, false);
    free(assigner.counts[0].edges);
    free(assigner.counts[1].edges);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}
