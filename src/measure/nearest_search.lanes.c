/* Searching the tree, nearest box first, from the distance to the faces that served the point before. */
#include "measure/flat_triangle.h"
#include "measure/nearest_tree.h"

/* Four codings of 24 bits exhaust a float, and halving a count takes 32 levels more. */
enum { STACK_SIZE = (4 * 24 + 32) * (NODE_WIDTH - 1) };

typedef struct best_face {
    lanes squared; /* equal in all lanes */
    uint32_t slot, leaf;
} best_face;

LANES_INLINE lanes box_distances_squared(const nearest_node *node, lanes3 point)
{
    const lanes3 gap = {
        lanes_clamp(point.x, lanes_load(node->lower[0]), lanes_load(node->upper[0])) - point.x,
        lanes_clamp(point.y, lanes_load(node->lower[1]), lanes_load(node->upper[1])) - point.y,
        lanes_clamp(point.z, lanes_load(node->lower[2]), lanes_load(node->upper[2])) - point.z};
    return lanes3_dot(gap, gap);
}

LANES_INLINE lanes4 load_axis(const float *row, size_t length)
{
    return (lanes4){{lanes_load(row), lanes_load(row + length), lanes_load(row + 2 * length)},
                    lanes_load(row + 3 * length)};
}

LANES_INLINE lanes leaf_distances_squared(const nearest_index *index, uint32_t leaf, lanes3 point)
{
    const float *row = index->rows + (leaf & ~LEAF_BIT);
    const size_t length = index->row_length;
    const flat_triangles flat = {.x = load_axis(row, length),
                                 .y = load_axis(row + 4 * length, length),
                                 .z = load_axis(row + 8 * length, length),
                                 .left = lanes_load(row + 12 * length),
                                 .right = lanes_load(row + 13 * length),
                                 .height = lanes_load(row + 14 * length)};
    return flat_distance_squared(&flat, flat_coordinates(&flat, point));
}

LANES_INLINE void try_leaf(const nearest_index *index, uint32_t leaf, lanes3 point, best_face *best)
{
    const lanes squared = leaf_distances_squared(index, leaf, point);
    if (!lanes_bits(squared < best->squared))
        return;
    best->squared = lanes_least(lanes_min(squared, best->squared));
    best->slot = (leaf & ~LEAF_BIT) + (uint32_t)__builtin_ctz(lanes_bits(squared == best->squared));
    best->leaf = leaf;
}

LANES_INLINE void descend(const nearest_index *index, lanes3 point, uint32_t tried, best_face *best)
{
    uint32_t waiting[STACK_SIZE];
    float waiting_squared[STACK_SIZE];
    size_t depth = 0;
    for (uint32_t at = 0;;) {
        if (!(at & LEAF_BIT)) {
            const nearest_node *node = &index->nodes[at];
            const lanes squared = box_distances_squared(node, point);
            unsigned near = lanes_bits(squared < best->squared);
            if (near) {
                int first = __builtin_ctz(near);
                if (near & (near - 1)) {
                    first = __builtin_ctz(lanes_bits(squared == lanes_least(squared)));
                    for (near ^= 1u << first; near; near &= near - 1) {
                        waiting[depth] = node->children[__builtin_ctz(near)];
                        waiting_squared[depth++] = squared[__builtin_ctz(near)];
                    }
                }
                at = node->children[first];
                continue;
            }
        } else if (at != tried) {
            try_leaf(index, at, point, best);
        }
        while (depth && waiting_squared[depth - 1] >= best->squared[0])
            depth--;
        if (!depth)
            return;
        at = waiting[--depth];
    }
}

void LANES_NAME(nearest_search_tree)(const nearest_index *index, nearest_search *searches, size_t count,
                                     local_index *faces)
{
    uint32_t hint = LEAF_BIT;
    for (size_t i = 0; i < count; i++) {
        const float *at = searches[i].point;
        const lanes3 point = {lanes_of(at[0]), lanes_of(at[1]), lanes_of(at[2])};
        best_face best = {lanes_of(searches[i].squared), NO_INDEX, hint};
        try_leaf(index, hint, point, &best);
        descend(index, point, hint, &best);
        hint = best.leaf;
        searches[i].squared = best.squared[0];
        faces[i] = best.slot == NO_INDEX ? NO_INDEX : index->faces[best.slot];
    }
}

void LANES_NAME(nearest_weigh)(const nearest_index *index, const nearest_search *searches,
                               const local_index *faces, size_t count, nearest_hit *hits)
{
    const lanes zero = {0}, one = lanes_of(1);
    for (size_t first = 0; first < count; first += LANES) {
        uint32_t corners[3 * LANES];
        quad points[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            memcpy(&corners[3 * lane], &index->corners[3 * (size_t)faces[first + lane]], 3 * sizeof *corners);
        memcpy(points, &searches[first], sizeof points);
        const flat_triangles flat = flat_from_faces((const quad *)index->points, corners);
        const lanes3 at = flat_coordinates(
            &flat, lanes_gather(points, 1, (const uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7}, 1).xyz);
        const lanes3 nearest = flat_nearest(&flat, at);
        const lanes x = lanes_select(at.x < 0, -nearest.x, nearest.x);
        /* Clamping turns the NaN of a face without height or length into 0. */
        const lanes apex = lanes_clamp(nearest.y / flat.height, zero, one), rest = one - apex;
        const lanes right = lanes_clamp(lanes_fma(rest, flat.left, x) / (flat.left + flat.right), zero, rest);
        const lanes left = rest - right;
        const lanes3 weights = lanes3_pick(flat.base == 1, flat.base == 2, (lanes3){left, right, apex},
                                           (lanes3){apex, left, right}, (lanes3){right, apex, left});
        lanes_to_quads((lanes4){weights, zero}, points);
        for (size_t lane = 0; lane < LANES && first + lane < count; lane++)
            memcpy(hits[first + lane].weights, &points[lane], sizeof hits->weights);
    }
}
