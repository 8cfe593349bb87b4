/* From cells to clusters: their graph, METIS in two levels, and the deal to ranks. */
#include "partition/cells.h"
#include "partition/graph.h"
#include "partition/partition.h"

enum { CELLS_PER_CLUSTER = 3, CLUSTERS_PER_REGION = 64 };

/* Counts the sampled faces in each cell, and lists those that join two. */
static size_t survey(const cells *cells, piece_set *set, uint64_t *weights, keyed *edges, size_t room)
{
    arena *scratch = &set->team->scratch;
    size_t count = 0;
    for (size_t piece = 0; piece < pieces_count(set); piece++) {
        const arena_mark mark = arena_save(scratch);
        mesh sample;
        if (!pieces_read_sample(set, piece, scratch, &sample))
            return 0;
        uint32_t *found = ARENA_NEW(scratch, uint32_t, sample.vertex_count);
        if (!found)
            return 0;
        cells_locate(cells, sample.vertices, sample.vertex_count, found);
        for (const uint32_t *cell = found; cell < found + sample.vertex_count; cell += 3) {
            const uint32_t home = majority(cell[0], cell[1], cell[2]);
            const uint32_t other = cell[0] != home ? cell[0] : cell[1] != home ? cell[1] : cell[2];
            weights[home]++;
            if (other != home && count++ < room)
                edges[count - 1] = (keyed){graph_edge_key(home, other), 4};
        }
        arena_restore(scratch, mark);
    }
    return count;
}

/* Collective; agrees inside. */
static whittle_status build_cell_graph(graph *graph, const cells *cells, piece_set *mesh)
{
    team *team = mesh->team;
    arena *scratch = &team->scratch;
    const uint32_t cell_count = cells_count(cells);
    const uint32_t siblings = team->rank == 0 ? cell_count / 2 : 0;
    uint64_t *weights = NULL;
    keyed *edges = NULL;
    size_t room = 0, count = mesh->triangles / FACES_PER_SAMPLE / 4 / (size_t)team->size + 64;
    while (count > room) {
        room = count;
        weights = ARENA_ZEROED(scratch, uint64_t, cell_count);
        edges = ARENA_NEW(scratch, keyed, room + siblings);
        count = team_failed(team) ? 0 : survey(cells, mesh, weights, edges, room);
    }
    if (team_agree(team) != WHITTLE_OK)
        return team->fault.status;
    /* Light edges between neighbours in space keep scattered islands together. */
    for (uint32_t pair = 0; pair < siblings; pair++)
        edges[count++] = (keyed){graph_edge_key(2 * pair, 2 * pair + 1), 1};
    team_sum(team, weights, cell_count);
    count = graph_merge_edges(edges, count, scratch);
    edges = team_gather(team, edges, count, sizeof *edges, scratch, &count);
    if (edges)
        graph_build(graph, cell_count, weights, edges, graph_merge_edges(edges, count, scratch), scratch);
    return team_agree(team);
}

typedef struct regions {
    uint32_t count;
    uint32_t *of_cell, *place_of_cell, *members, *member_start;
    uint32_t *first_cluster; /* count + 1 */
} regions;

static bool split_into_regions(regions *regions, const graph *cells, uint32_t clusters, arena *arena)
{
    const uint32_t count = (clusters + CLUSTERS_PER_REGION - 1) / CLUSTERS_PER_REGION;
    *regions = (struct regions){.count = count,
                                .of_cell = ARENA_NEW(arena, uint32_t, cells->node_count),
                                .place_of_cell = ARENA_NEW(arena, uint32_t, cells->node_count),
                                .members = ARENA_NEW(arena, uint32_t, cells->node_count),
                                .member_start = ARENA_ZEROED(arena, uint32_t, count + 1),
                                .first_cluster = ARENA_ZEROED(arena, uint32_t, count + 1)};
    if (arena_failed(arena) || !graph_split(cells, count, regions->of_cell, arena))
        return false;
    for (uint32_t cell = 0; cell < cells->node_count; cell++)
        regions->place_of_cell[cell] = regions->member_start[regions->of_cell[cell] + 1]++;
    for (uint32_t region = 0; region < count; region++) {
        regions->member_start[region + 1] += regions->member_start[region];
        regions->first_cluster[region + 1] = (uint32_t)((uint64_t)clusters * (region + 1) / count);
    }
    for (uint32_t cell = 0; cell < cells->node_count; cell++)
        regions->members[regions->member_start[regions->of_cell[cell]] + regions->place_of_cell[cell]] = cell;
    return true;
}

/* Collective; agrees inside. Every rank finds the regions, and splits its own share of them. */
static whittle_status group_cells(partition *plan, const graph *cells, team *team)
{
    arena *scratch = &team->scratch;
    regions regions = {0};
    uint32_t *clusters = ARENA_NEW(scratch, uint32_t, cells->node_count); /* in the order of members */
    size_t count = 0;
    const bool ready = split_into_regions(&regions, cells, plan->cluster_count, scratch);
    const share own = team_share(team, ready ? regions.count : 0);
    for (uint64_t region = own.begin; region < own.end; region++) {
        const arena_mark mark = arena_save(scratch);
        const uint32_t start = regions.member_start[region], size = regions.member_start[region + 1] - start;
        const uint32_t first = regions.first_cluster[region];
        graph part;
        if (!graph_extract(&part, cells, regions.members + start, size, regions.of_cell,
                           regions.place_of_cell, scratch) ||
            !graph_split(&part, regions.first_cluster[region + 1] - first, clusters + count, scratch))
            break;
        for (const size_t end = count + size; count < end; count++)
            clusters[count] += first;
        arena_restore(scratch, mark);
    }
    clusters = team_gather(team, clusters, count, sizeof *clusters, scratch, &count);
    for (size_t i = 0; clusters && ready && i < count; i++)
        plan->cluster_of_cell[regions.members[i]] = clusters[i];
    return team->fault.status;
}

/* Heaviest first, back and forth over the ranks. Neighbours land on different ranks, which also evens
 * out regions that are harder than others. */
static void deal_clusters(partition *plan, const graph *cells, team *team)
{
    const uint32_t count = plan->cluster_count, ranks = (uint32_t)team->size;
    keyed *order = ARENA_NEW(&team->scratch, keyed, 2 * (size_t)count);
    if (!order)
        return;
    for (uint32_t cluster = 0; cluster < count; cluster++)
        order[cluster] = (keyed){0, cluster};
    for (uint32_t cell = 0; cell < cells->node_count; cell++)
        order[plan->cluster_of_cell[cell]].key += cells->node_weights[cell];
    sort_keyed(order, order + count, count);
    for (uint32_t turn = 0; turn < count; turn++)
        plan->owners[order[count - 1 - turn].value] =
            (int)(turn / ranks % 2 ? ranks - 1 - turn % ranks : turn % ranks);
}

whittle_status partition_plan(partition *plan, piece_set *mesh, uint32_t triangles, uint32_t seed,
                              arena *arena)
{
    team *team = mesh->team;
    const uint64_t wanted = (mesh->triangles + triangles / 2) / triangles;
    *plan = (partition){.cluster_count = wanted > 1 ? (uint32_t)wanted : 1};
    plan->owners = ARENA_ZEROED(arena, int, plan->cluster_count);
    cells *cells = wanted > 1 ? ARENA_NEW(arena, struct cells, 1) : NULL;
    if (team_agree(team) != WHITTLE_OK || !cells ||
        cells_build(cells, mesh, CELLS_PER_CLUSTER * wanted, seed, arena) != WHITTLE_OK)
        return team->fault.status;
    plan->cells = cells;
    plan->cluster_of_cell = ARENA_NEW(arena, uint32_t, cells_count(cells));

    const arena_mark mark = arena_save(&team->scratch);
    graph graph = {0};
    if (build_cell_graph(&graph, cells, mesh) == WHITTLE_OK && group_cells(plan, &graph, team) == WHITTLE_OK)
        deal_clusters(plan, &graph, team);
    arena_restore(&team->scratch, mark);
    return team_agree(team);
}

void partition_locate(const partition *plan, const vertex *vertices, size_t count, uint32_t *clusters)
{
    if (plan->cells)
        cells_locate(plan->cells, vertices, count, clusters);
    for (size_t i = 0; i < count; i++)
        clusters[i] = plan->cells ? plan->cluster_of_cell[clusters[i]] : 0;
}
