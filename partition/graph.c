/* Karypis and Kumar, "A fast and high quality multilevel scheme for partitioning irregular graphs", 1998. */
#include "partition/graph.h"
#include "comm/signals.h"
#include <metis.h>
#include <signal.h>
#include <stdlib.h>

size_t graph_merge_edges(keyed *edges, size_t count, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    keyed *spare = ARENA_NEW(scratch, keyed, count);
    if (arena_failed(scratch))
        return 0;
    sort_keyed(edges, spare, count);
    arena_restore(scratch, mark);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && edges[kept - 1].key == edges[i].key)
            edges[kept - 1].value += edges[i].value;
        else
            edges[kept++] = edges[i];
    }
    return kept;
}

size_t graph_count_faces(const uint32_t *nodes, size_t face_count, keyed *edges, arena *scratch)
{
    size_t count = 0;
    for (const uint32_t *face = nodes; face < nodes + 3 * face_count; face += 3) {
        const uint32_t owner = majority(face[0], face[1], face[2]);
        const uint32_t other = face[0] != owner ? face[0] : face[1] != owner ? face[1] : face[2];
        if (!count || edges[count - 1].key != graph_edge_key(owner, owner))
            edges[count++] = (keyed){graph_edge_key(owner, owner), 0};
        edges[count - 1].value++;
        if (other != owner)
            edges[count++] = (keyed){graph_edge_key(owner, other), 1};
    }
    return graph_merge_edges(edges, count, scratch);
}

static bool allocate_edges(graph *graph, uint32_t node_count, size_t ends, arena *arena)
{
    if (ends > INT32_MAX)
        fail(arena->error, WHITTLE_NO_MEMORY, "a graph of %zu edges is too large for METIS", ends / 2);
    graph->node_count = node_count;
    graph->edge_start = ARENA_ZEROED(arena, uint32_t, (size_t)node_count + 2);
    graph->neighbours = ARENA_NEW(arena, uint32_t, ends);
    graph->edge_weights = ARENA_NEW(arena, uint64_t, ends);
    return !arena_failed(arena);
}

bool graph_build(graph *graph, uint32_t node_count, uint64_t *node_weights, const keyed *edges,
                 size_t edge_count, arena *arena)
{
    graph->node_weights = node_weights;
    if (!allocate_edges(graph, node_count, 2 * edge_count, arena))
        return false;
    uint32_t *cursor = graph->edge_start + 1; /* filling moves each start to the next node's */
    for (size_t i = 0; i < edge_count; i++) {
        cursor[(edges[i].key >> 32) + 1]++;
        cursor[(edges[i].key & UINT32_MAX) + 1]++;
    }
    for (uint32_t node = 0; node < node_count; node++)
        cursor[node + 1] += cursor[node];
    for (size_t i = 0; i < edge_count; i++) {
        const uint32_t ends[2] = {(uint32_t)(edges[i].key >> 32), (uint32_t)edges[i].key};
        for (int end = 0; end < 2; end++) {
            const uint32_t at = cursor[ends[end]]++;
            graph->neighbours[at] = ends[1 - end];
            graph->edge_weights[at] = edges[i].value;
        }
    }
    return true;
}

/* METIS sums weights in 32 bits, and prints to standard output when a node outweighs a share. */
static idx_t *narrow_weights(const uint64_t *weights, size_t count, uint32_t shares, arena *arena)
{
    idx_t *narrow = ARENA_NEW(arena, idx_t, count);
    if (!narrow)
        return NULL;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    uint64_t cap = UINT64_MAX;
    for (bool settled = false; !settled;) { /* capping lowers the total, and so the cap */
        settled = total / shares + 1 >= cap - cap / 8;
        cap = total / shares + 1;
        total = 0;
        for (size_t i = 0; i < count; i++)
            total += weights[i] < cap ? weights[i] : cap;
    }
    const uint64_t divisor = (total >> 28) + 1;
    for (size_t i = 0; i < count; i++) {
        const uint64_t weight = (weights[i] < cap ? weights[i] : cap) / divisor;
        narrow[i] = weight ? (idx_t)weight : 1;
    }
    return narrow;
}

static idx_t *narrow_indices(const uint32_t *indices, size_t count, arena *arena)
{
    idx_t *narrow = ARENA_NEW(arena, idx_t, count);
    for (size_t i = 0; narrow && i < count; i++)
        narrow[i] = (idx_t)indices[i];
    return narrow;
}

/* What METIS would clobber: it reseeds rand(), and resets two handlers' flags. */
typedef struct saved_process {
    struct sigaction terminate, abort;
    char *generator;
    int32_t own_generator[32];
} saved_process;

static void save_process(saved_process *state)
{
    pthread_mutex_lock(&metis_lock);
    sigaction(SIGTERM, NULL, &state->terminate);
    sigaction(SIGABRT, NULL, &state->abort);
    state->generator = initstate(1, (char *)state->own_generator, sizeof state->own_generator);
}

static void restore_process(const saved_process *state)
{
    setstate(state->generator);
    sigaction(SIGABRT, &state->abort, NULL);
    sigaction(SIGTERM, &state->terminate, NULL);
    pthread_mutex_unlock(&metis_lock);
}

bool graph_split(const graph *graph, uint32_t part_count, uint32_t *part_of, arena *scratch)
{
    const uint32_t nodes = graph->node_count, ends = graph->edge_start[nodes];
    if (part_count <= 1 || nodes < 2 * (uint64_t)part_count) { /* METIS crashes, or prints */
        for (uint32_t node = 0; node < nodes; node++)
            part_of[node] = (uint32_t)((uint64_t)node * part_count / nodes);
        return !arena_failed(scratch);
    }
    const arena_mark mark = arena_save(scratch);
    idx_t *edge_start = narrow_indices(graph->edge_start, (size_t)nodes + 1, scratch);
    idx_t *neighbours = narrow_indices(graph->neighbours, ends, scratch);
    idx_t *node_weights = narrow_weights(graph->node_weights, nodes, 2 * part_count, scratch);
    idx_t *edge_weights = narrow_weights(graph->edge_weights, ends, 1, scratch);
    idx_t *parts = ARENA_NEW(scratch, idx_t, nodes);
    if (arena_failed(scratch))
        return false;

    idx_t node_count = (idx_t)nodes, wanted = (idx_t)part_count, constraints = 1, cut = 0;
    idx_t options[METIS_NOPTIONS];
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = 1;
    options[METIS_OPTION_NITER] = 2;
    options[METIS_OPTION_UFACTOR] = 30;
    saved_process state;
    save_process(&state);
    const int status =
        METIS_PartGraphRecursive(&node_count, &constraints, edge_start, neighbours, node_weights, NULL,
                                 edge_weights, &wanted, NULL, NULL, options, &cut, parts);
    restore_process(&state);
    if (status != METIS_OK)
        fail(scratch->error, WHITTLE_NO_MEMORY, "METIS could not split a graph of %u nodes", nodes);
    for (uint32_t node = 0; status == METIS_OK && node < nodes; node++)
        part_of[node] = (uint32_t)parts[node];
    arena_restore(scratch, mark);
    return status == METIS_OK;
}
