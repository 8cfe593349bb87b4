/* From cells to clusters. Each region of cells goes to one rank, which splits its graph with METIS. What all
 * ranks repeat is a few passes over the cells, of which there is one for thousands of triangles. */
#include "mesh/hash.h"
#include "partition/deal.h"
#include "partition/graph.h"
#include "partition/partition.h"
#include "team/cells.h"
#include "team/mailbag.h"
#include <string.h>

enum { CELLS_PER_CLUSTER = 3, POINTS_PER_CELL = 8, FACE_WEIGHT = 4 };

/* Thins the sample by a hash of the id, so that the choice is the same wherever a vertex is held. Returns how
 * many points there are, which may be more than `room`. */
static size_t pick_points(piece_set *set, uint64_t wanted, uint32_t seed, vertex *points, size_t room)
{
    const double corners = 3.0 * (double)set->triangles / FACES_PER_SAMPLE;
    const uint64_t below = (uint64_t)(fmin(1, (double)wanted / corners) * 0x1p32);
    arena *scratch = &set->team->scratch;
    const arena_mark mark = arena_save(scratch);
    size_t count = 0;
    mesh sample;
    for (size_t piece = 0; piece < pieces_count(set) && pieces_read_sample(set, piece, scratch, &sample);
         piece++) {
        for (local_index v = 0; v < sample.vertex_count; v++)
            if (hash_mix(vertex_id(&sample.vertices[v]) + seed) >> 32 < below && count++ < room)
                points[count - 1] = sample.vertices[v];
        arena_restore(scratch, mark);
    }
    return arena_failed(scratch) ? 0 : count;
}

/* Collective; agrees inside. */
static whittle_status build_cells(cells *cells, piece_set *mesh, uint64_t wanted, uint32_t seed, arena *arena)
{
    team *team = mesh->team;
    const uint64_t wanted_points = (uint64_t)POINTS_PER_CELL * cells_rounded(wanted);
    cells_allocate(cells, wanted, arena);
    const arena_mark mark = arena_save(&team->scratch);
    vertex *points = NULL;
    size_t room = 0, count = (wanted_points + wanted_points / 4) / (size_t)team->size + 64;
    while (count > room) { /* twice only when this rank holds more than its share */
        arena_restore(&team->scratch, mark);
        room = count;
        points = ARENA_NEW(&team->scratch, vertex, room);
        count = team_failed(team) ? 0 : pick_points(mesh, wanted_points, seed, points, room);
    }
    cells_build(cells, team, points, count, seed);
    arena_restore(&team->scratch, mark);
    return team->fault.status;
}

static void survey_sample(const cells *cells, const mesh *sample, uint64_t *weights, mailbag *edges)
{
    uint32_t *found = ARENA_NEW(&edges->team->scratch, uint32_t, sample->vertex_count);
    if (!found)
        return;
    cells_locate(cells, sample->vertices, sample->vertex_count, found);
    for (const uint32_t *cell = found; cell < found + sample->vertex_count; cell += 3) {
        const uint32_t home = majority(cell[0], cell[1], cell[2]), region = home / CELLS_PER_REGION;
        const uint32_t other = cell[0] != home ? cell[0] : cell[1] != home ? cell[1] : cell[2];
        weights[home]++;
        if (other != home && other / CELLS_PER_REGION == region)
            *(uint64_t *)mailbag_post(edges, team_sharer(edges->team, cells_region_count(cells), region),
                                      region) =
                graph_edge_key(home % CELLS_PER_REGION, other % CELLS_PER_REGION);
    }
}

/* Collective; agrees inside. Counts this rank's sampled faces in each cell, and sends those that join two to
 * their region. */
static whittle_status survey(const cells *cells, piece_set *set, uint64_t *weights, store *edges)
{
    team *team = set->team;
    mailbag bag;
    mailbag_open(&bag, team, edges, sizeof(uint64_t));
    const arena_mark mark = arena_save(&team->scratch);
    mesh sample;
    for (size_t piece = 0;
         piece < pieces_count(set) && pieces_read_sample(set, piece, &team->scratch, &sample); piece++) {
        survey_sample(cells, &sample, weights, &bag);
        arena_restore(&team->scratch, mark);
    }
    return mailbag_deliver(&bag);
}

static uint32_t region_size(const cells *cells)
{
    return cells_count(cells) / cells_region_count(cells);
}

/* The regions share the clusters by weight, with one at least for each. `firsts` ends with their total. */
static void number_clusters(const cells *cells, const uint64_t *weights, uint32_t wanted, uint32_t *firsts)
{
    uint64_t total = 0, sum = 0;
    for (uint32_t cell = 0; cell < cells_count(cells); cell++)
        total += weights[cell];
    firsts[0] = 0;
    for (uint32_t region = 0, cell = 0; region < cells_region_count(cells); region++) {
        for (const uint32_t end = cell + region_size(cells); cell < end; cell++)
            sum += weights[cell];
        const uint32_t due = (uint32_t)round((double)wanted * (double)(sum + 1) / (double)(total + 1));
        firsts[region + 1] = due > firsts[region] ? due : firsts[region] + 1;
    }
}

static bool build_graph(graph *graph, uint32_t size, uint64_t *weights, store *found, uint32_t region,
                        arena *arena)
{
    size_t count = 0;
    const uint64_t *keys = mailbag_read(found, region, sizeof *keys, STORE_CONSUME, arena, &count);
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

/* Collective; agrees inside. Gives each cell's cluster, or NULL. */
static const uint32_t *split_regions(const cells *cells, uint64_t *weights, store *edges,
                                     const uint32_t *firsts, team *team)
{
    arena *scratch = &team->scratch;
    const uint32_t size = region_size(cells);
    const share own = team_share(team, cells_region_count(cells));
    size_t count = (own.end - own.begin) * size;
    uint32_t *clusters = ARENA_NEW(scratch, uint32_t, count);
    const arena_mark mark = arena_save(scratch);
    for (uint64_t region = own.begin; region < own.end && !team_failed(team); region++) {
        uint32_t *found = clusters + (region - own.begin) * size;
        graph graph;
        if (build_graph(&graph, size, weights + region * size, edges, (uint32_t)region, scratch) &&
            graph_split(&graph, firsts[region + 1] - firsts[region], found, scratch))
            for (uint32_t cell = 0; cell < size; cell++)
                found[cell] += firsts[region];
        arena_restore(scratch, mark);
    }
    return team_gather(team, clusters, count, sizeof *clusters, scratch, &count);
}

/* Collective. */
static void group_cells(partition *plan, piece_set *mesh, uint32_t wanted, bool local)
{
    team *team = mesh->team;
    const cells *cells = plan->cells;
    store *edges = store_create(team);
    uint64_t *held = ARENA_ZEROED(&team->scratch, uint64_t, cells_count(cells));
    uint64_t *weights = ARENA_NEW(&team->scratch, uint64_t, cells_count(cells));
    uint32_t *firsts = ARENA_NEW(&team->scratch, uint32_t, cells_region_count(cells) + 1);
    const uint32_t *clusters = NULL;
    if (survey(cells, mesh, held, edges) == WHITTLE_OK) {
        team_sum(team, memcpy(weights, held, cells_count(cells) * sizeof *held), cells_count(cells));
        const moment start = progress_now();
        number_clusters(cells, weights, wanted, firsts);
        progress_was_serial(&team->progress, start);
        clusters = split_regions(cells, weights, edges, firsts, team);
    }
    store_destroy(edges);
    if (!clusters)
        return;
    memcpy(plan->cluster_of_cell, clusters, cells_count(cells) * sizeof *clusters);
    plan->cluster_count = firsts[cells_region_count(cells)];
    deal_clusters(plan, weights, local ? held : NULL, team);
}

static whittle_status make_plan(partition *plan, piece_set *mesh, uint32_t triangles, uint32_t seed,
                                bool local, arena *arena)
{
    team *team = mesh->team;
    const uint64_t wanted = (mesh->triangles + triangles / 2) / triangles;
    const uint32_t cell_count = cells_rounded(CELLS_PER_CLUSTER * wanted);
    *plan = (partition){.cluster_count = 1};
    plan->owners = ARENA_ZEROED(arena, int, wanted + cell_count / CELLS_PER_REGION + 1);
    if (wanted > 1) {
        plan->cells = ARENA_NEW(arena, cells, 1);
        plan->cluster_of_cell = ARENA_NEW(arena, uint32_t, cell_count);
    }
    if (team_agree(team) != WHITTLE_OK || !plan->cells ||
        build_cells(plan->cells, mesh, cell_count, seed, arena) != WHITTLE_OK)
        return team->fault.status;
    const arena_mark mark = arena_save(&team->scratch);
    group_cells(plan, mesh, (uint32_t)wanted, local);
    arena_restore(&team->scratch, mark);
    return team_agree(team);
}

whittle_status partition_plan(partition *plan, piece_set *mesh, uint32_t triangles, uint32_t seed,
                              arena *arena)
{
    return make_plan(plan, mesh, triangles, seed, false, arena);
}

whittle_status partition_plan_locally(partition *plan, piece_set *mesh, uint32_t triangles, uint32_t seed,
                                      arena *arena)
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
