#include "hierarchy/cluster.h"
#include "partition/graph.h"

/* Chosen, so that one shared point outweighs mere nearness. */
enum { SHARED_POINT_WEIGHT = 4, NEARNESS_WEIGHT = 1 };

/* Links each meshlet to the last earlier one at each of its points. That nearly counts the shared edges, and
 * stays linear where many meshlets meet at one point. */
static size_t link_by_points(const cluster *cluster, keyed *edges, arena *scratch)
{
    uint32_t *restrict last = ARENA_ZEROED(scratch, uint32_t, cluster->mesh.vertex_count); /* meshlet + 1 */
    uint32_t *restrict edge_to = ARENA_ZEROED(scratch, uint32_t, cluster->meshlet_count);  /* edge + 1 */
    if (arena_failed(scratch))
        return 0;
    const local_index *corner = cluster->mesh.corners, *points = cluster->points;
    uint32_t count = 0;
    for (uint32_t i = 0; i < cluster->meshlet_count; i++) {
        uint32_t met[WHITTLE_CUT_CLUSTER_LIMIT + 1], met_count = 0;
        for (const local_index *end = corner + 3 * (size_t)meshlet_faces(cluster->meshlets[i]); corner < end;
             corner++) {
            const uint32_t other = last[points[*corner]] - 1;
            last[points[*corner]] = i + 1;
            met[met_count] = other;
            met_count += other < i;
        }
        for (uint32_t at = 0, first = count; at < met_count; at++) {
            if (edge_to[met[at]] <= first) {
                edges[count] = (keyed){graph_edge_key(met[at], i), 0};
                edge_to[met[at]] = ++count;
            }
            edges[edge_to[met[at]] - 1].value += SHARED_POINT_WEIGHT;
        }
    }
    return count;
}

/* A chain through space, which keeps scattered islands together. */
static size_t link_by_nearness(const cluster *cluster, keyed *edges, arena *scratch)
{
    const uint32_t count = cluster->meshlet_count;
    centroid *centroids = ARENA_NEW(scratch, centroid, 2 * (size_t)count);
    if (!centroids)
        return 0;
    for (uint32_t i = 0; i < count; i++) {
        centroids[i].item = i;
        for (int axis = 0; axis < 3; axis++)
            centroids[i].position[axis] = (float)(meshlet_middle(&cluster->meshlets[i]->record, axis) -
                                                  cluster->meshlets[0]->record.lower[axis]);
    }
    SIMD_PICK(split_centroids)(centroids, centroids + count, count, 2);
    for (uint32_t i = 1; i < count; i++)
        edges[i - 1] = (keyed){graph_edge_key(centroids[i - 1].item, centroids[i].item), NEARNESS_WEIGHT};
    return count - 1;
}

uint32_t *group_meshlets(const cluster *cluster, uint32_t size, arena *arena)
{
    const uint32_t count = cluster->meshlet_count, groups = (count + size / 2) / size;
    uint32_t *group_of = ARENA_ZEROED(arena, uint32_t, count);
    if (groups <= 1)
        return group_of;
    const arena_mark mark = arena_save(arena);
    uint64_t *weights = ARENA_NEW(arena, uint64_t, count);
    keyed *edges = ARENA_NEW(arena, keyed, (size_t)count + cluster->most_vertices);
    if (arena_failed(arena))
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        weights[i] = 1;
    size_t edge_count = link_by_points(cluster, edges, arena);
    edge_count += link_by_nearness(cluster, edges + edge_count, arena);
    edge_count = graph_merge_edges(edges, edge_count, arena);
    graph graph;
    const bool split = graph_build(&graph, count, weights, edges, edge_count, arena) &&
                       graph_split(&graph, groups, group_of, arena);
    arena_restore(arena, mark);
    return split ? group_of : NULL;
}
