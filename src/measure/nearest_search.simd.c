/* Two ways to search the tree. Descending, nearest box first, always works, but most of its time goes in
 * mispredicted branches. So a batch of points is first swept through the tree breadth first, with no branch,
 * within a radius guessed from the batch before. Only a point that finds nothing within it descends. */
#include "measure/flat_triangle.h"
#include "measure/nearest_tree.h"
#include "measure/packing.h"

/* Four codings of 24 bits exhaust a float, and halving a count takes 32 levels more. */
enum { STACK_SIZE = (4 * 24 + 32) * (NODE_WIDTH - 1) };

typedef struct best_face {
    simd squared; /* equal in all lanes */
    uint32_t slot, leaf;
} best_face;

SIMD_INLINE simd3 load_rows(const float rows[3][NODE_WIDTH])
{
    return (simd3){simd_load(rows[0]), simd_load(rows[1]), simd_load(rows[2])};
}

SIMD_INLINE simd gaps_squared(simd3 lower, simd3 upper, simd3 point)
{
    const simd3 gap = {simd_clamp(point.x, lower.x, upper.x) - point.x,
                       simd_clamp(point.y, lower.y, upper.y) - point.y,
                       simd_clamp(point.z, lower.z, upper.z) - point.z};
    return simd3_dot(gap, gap);
}

SIMD_INLINE simd box_distances_squared(const nearest_node *node, simd3 point)
{
    return gaps_squared(load_rows(node->lower), load_rows(node->upper), point);
}

/* By the farther of a child's two boxes. The oriented one rounds as much as a face's own distance does. */
SIMD_INLINE simd child_distances_squared(const nearest_index *index, uint32_t node, simd3 point)
{
    const simd squared = box_distances_squared(&index->nodes[node], point);
    const oriented_boxes *boxes = index->oriented ? index->oriented[node] : NULL;
    if (!boxes)
        return squared;
    const simd3 turned = {simd3_dot(load_rows(boxes->axes[0]), point),
                          simd3_dot(load_rows(boxes->axes[1]), point),
                          simd3_dot(load_rows(boxes->axes[2]), point)};
    return simd_max(gaps_squared(load_rows(boxes->lower), load_rows(boxes->upper), turned), squared);
}

SIMD_INLINE simd4 load_axis(const float *row, size_t length)
{
    return (simd4){{simd_load(row), simd_load(row + length), simd_load(row + 2 * length)},
                   simd_load(row + 3 * length)};
}

SIMD_INLINE nearest_facing facing_at(nearest_facing facing, size_t search)
{
    return (nearest_facing){facing.normals ? facing.normals + 3 * search : NULL, facing.penalty};
}

SIMD_INLINE simd leaf_distances_squared(const nearest_index *index, uint32_t leaf, simd3 point,
                                        nearest_facing facing)
{
    const float *row = index->rows + (leaf & ~LEAF_BIT);
    const size_t length = index->row_length;
    const flat_triangles flat = {.x = load_axis(row, length),
                                 .y = load_axis(row + 4 * length, length),
                                 .z = load_axis(row + 8 * length, length),
                                 .left = simd_load(row + 12 * length),
                                 .right = simd_load(row + 13 * length),
                                 .height = simd_load(row + 14 * length)};
    const simd squared = flat_distance_squared(&flat, flat_coordinates(&flat, point));
    if (!facing.normals)
        return squared;
    const simd3 normal = {simd_of(facing.normals[0]), simd_of(facing.normals[1]), simd_of(facing.normals[2])};
    return squared + simd_keep(simd3_dot(flat.z.xyz, normal) < 0, simd_of(facing.penalty));
}

SIMD_INLINE void try_leaf(const nearest_index *index, uint32_t leaf, simd3 point, nearest_facing facing,
                          best_face *best)
{
    const simd squared = leaf_distances_squared(index, leaf, point, facing);
    if (!simd_bits(squared < best->squared))
        return;
    best->squared = simd_least(simd_min(squared, best->squared));
    best->slot = (leaf & ~LEAF_BIT) + (uint32_t)__builtin_ctz(simd_bits(squared == best->squared));
    best->leaf = leaf;
}

SIMD_INLINE void descend(const nearest_index *index, simd3 point, nearest_facing facing, uint32_t tried,
                         float enough, best_face *best)
{
    uint32_t waiting[STACK_SIZE];
    float waiting_squared[STACK_SIZE];
    size_t depth = 0;
    for (uint32_t at = 0, leaves = 0;;) {
        if (!(at & LEAF_BIT)) {
            const nearest_node *node = &index->nodes[at];
            const simd squared = child_distances_squared(index, at, point);
            unsigned near = simd_bits(squared < best->squared);
            if (near) {
                int first = __builtin_ctz(near);
                if (near & (near - 1)) {
                    first = __builtin_ctz(simd_bits(squared == simd_least(squared)));
                    for (near ^= 1u << first; near; near &= near - 1) {
                        waiting[depth] = node->children[__builtin_ctz(near)];
                        waiting_squared[depth++] = squared[__builtin_ctz(near)];
                    }
                }
                at = node->children[first];
                continue;
            }
        } else if (at != tried) {
            try_leaf(index, at, point, facing, best);
            if (++leaves == index->most_leaves || best->squared[0] < enough)
                return;
        }
        while (depth && waiting_squared[depth - 1] >= best->squared[0])
            depth--;
        if (!depth)
            return;
        at = waiting[--depth];
    }
}

SIMD_INLINE simd3 point_of(const nearest_search *search)
{
    return (simd3){simd_of(search->point[0]), simd_of(search->point[1]), simd_of(search->point[2])};
}

/* Improves on `slot`, which is kept if nothing is nearer than the search's distance. */
static void search_one(const nearest_index *index, nearest_search *search, nearest_facing facing,
                       float enough, uint32_t *slot, uint32_t *hint)
{
    const simd3 point = point_of(search);
    best_face best = {simd_of(search->squared), *slot, *hint};
    try_leaf(index, *hint, point, facing, &best);
    if (!(best.squared[0] < enough))
        descend(index, point, facing, *hint, enough, &best);
    *hint = best.leaf;
    *slot = best.slot;
    search->squared = best.squared[0];
}

/* A visit is a node or a leaf, with the number of the point that makes it in the bits below LEAF_BIT. */
enum {
    SWEEP_POINTS = 64,
    VISIT_SHIFT = 25,
    VISIT_MASK = (1 << VISIT_SHIFT) - 1,
    SWEEP_ROOM = 24 * SWEEP_POINTS
};

/* Lists the leaves within reach of each point. False when they are too many for a sweep to pay. */
static bool sweep_nodes(const nearest_index *index, const nearest_search *searches, size_t count,
                        float radius_squared, uint32_t leaves[SWEEP_ROOM + SIMD_WIDTH], size_t *found)
{
    uint32_t visits[SWEEP_ROOM + SIMD_WIDTH] = {0};
    float reach[SWEEP_POINTS];
    for (size_t i = 0; i < count; i++) {
        visits[i] = (uint32_t)i << VISIT_SHIFT;
        reach[i] = searches[i].squared < radius_squared ? searches[i].squared : radius_squared;
    }
    size_t visit_count = count, leaf_count = 0;
    for (size_t at = 0; at < visit_count; at++) {
        const uint32_t visit = visits[at], i = visit >> VISIT_SHIFT;
        const nearest_node *node = &index->nodes[visit & VISIT_MASK];
        const unsigned near = simd_bits(box_distances_squared(node, point_of(&searches[i])) < reach[i]);
        const simd_int children = (simd_int)simd_load(node->children) | (int32_t)(i << VISIT_SHIFT);
        visit_count = append_lanes(visits, visit_count, children, near & ~simd_bits(children));
        leaf_count = append_lanes(leaves, leaf_count, children, near & simd_bits(children));
        if (visit_count > SWEEP_ROOM || leaf_count > SWEEP_ROOM / 2)
            return false;
    }
    *found = leaf_count;
    return true;
}

/* Finds every nearest face that lies within the radius, and perhaps others that are merely near. */
static bool sweep(const nearest_index *index, nearest_search *searches, nearest_facing facing, size_t count,
                  float radius_squared, uint32_t *slots)
{
    uint32_t leaves[SWEEP_ROOM + SIMD_WIDTH];
    size_t leaf_count = 0;
    if (!sweep_nodes(index, searches, count, radius_squared, leaves, &leaf_count))
        return false;
    simd least[SWEEP_POINTS], least_leaf[SWEEP_POINTS];
    for (size_t i = 0; i < count; i++) {
        least[i] = simd_of(INFINITY);
        least_leaf[i] = simd_of(0);
    }
    for (size_t at = 0; at < leaf_count; at++) {
        const uint32_t leaf = leaves[at] & VISIT_MASK, i = (leaves[at] & ~LEAF_BIT) >> VISIT_SHIFT;
        const simd squared =
            leaf_distances_squared(index, leaf, point_of(&searches[i]), facing_at(facing, i));
        least_leaf[i] = simd_select(squared < least[i], (simd)((simd_int){0} + (int32_t)leaf), least_leaf[i]);
        least[i] = simd_min(squared, least[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const simd squared = simd_least(least[i]);
        const int lane = __builtin_ctz(simd_bits(least[i] == squared));
        const bool nearer = squared[0] < searches[i].squared;
        slots[i] = nearer ? (uint32_t)(((simd_int)least_leaf[i])[lane] + lane) : NO_INDEX;
        searches[i].squared = nearer ? squared[0] : searches[i].squared;
    }
    return true;
}

void SIMD_NAME(nearest_search_facing)(const nearest_index *index, nearest_search *searches,
                                      nearest_facing facing, size_t count, local_index *faces)
{
    enum { FIRST_BATCH = 6, RADII_PER_MEAN = 4 }; /* both chosen; they affect only the speed */
    uint32_t hint = LEAF_BIT;
    float radius_squared = 0;
    bool sweeping = index->face_count <= VISIT_MASK;
    for (size_t first = 0, size = FIRST_BATCH; first < count; first += size, size = SWEEP_POINTS) {
        size = count - first < size ? count - first : size;
        memset(faces + first, 0xff, size * sizeof *faces);
        if (first && sweeping)
            sweeping =
                sweep(index, searches + first, facing_at(facing, first), size, radius_squared, faces + first);
        float sum = 0;
        for (size_t i = first; i < first + size; i++) {
            if (!first || !sweeping || searches[i].squared > radius_squared)
                search_one(index, &searches[i], facing_at(facing, i), 0, &faces[i], &hint);
            faces[i] = faces[i] == NO_INDEX ? NO_INDEX : index->faces[faces[i]];
            sum += sqrtf(searches[i].squared);
        }
        const float radius = RADII_PER_MEAN * sum / (float)size + 0x1p-12f;
        radius_squared = radius * radius;
    }
}

void SIMD_NAME(nearest_search_tree)(const nearest_index *index, nearest_search *searches, size_t count,
                                    local_index *faces)
{
    SIMD_NAME(nearest_search_facing)(index, searches, (nearest_facing){0}, count, faces);
}

local_index SIMD_NAME(nearest_search_until)(const nearest_index *index, nearest_search *search, float enough,
                                            uint32_t *hint)
{
    uint32_t slot = 0;
    search_one(index, search, (nearest_facing){0}, enough, &slot, hint);
    return index->faces[slot];
}

void SIMD_NAME(nearest_weigh)(const nearest_index *index, const nearest_search *searches,
                              const local_index *faces, size_t count, nearest_hit *hits)
{
    const simd zero = {0}, one = simd_of(1);
    for (size_t first = 0; first < count; first += SIMD_WIDTH) {
        uint32_t corners[3 * SIMD_WIDTH];
        float4 points[SIMD_WIDTH];
        for (size_t lane = 0; lane < SIMD_WIDTH; lane++)
            memcpy(&corners[3 * lane], &index->corners[3 * (size_t)faces[first + lane]], 3 * sizeof *corners);
        memcpy(points, &searches[first], sizeof points);
        const flat_triangles flat =
            flat_from_triangles(simd_gather_triangles((const float4 *)index->points, corners));
        const simd3 at = flat_coordinates(&flat, simd_gather(points, 1, LANE_INDICES, 1).xyz);
        const simd3 nearest = flat_nearest(&flat, at);
        const simd x = simd_select(at.x < 0, -nearest.x, nearest.x);
        /* Clamping turns the NaN of a face without height or length into 0. */
        const simd apex = simd_clamp(nearest.y / flat.height, zero, one), rest = one - apex;
        const simd right = simd_clamp(simd_fma(rest, flat.left, x) / (flat.left + flat.right), zero, rest);
        const simd left = rest - right;
        const simd3 weights = simd3_pick(flat.base == 1, flat.base == 2, (simd3){left, right, apex},
                                         (simd3){apex, left, right}, (simd3){right, apex, left});
        simd_to_float4((simd4){weights, zero}, points);
        for (size_t lane = 0; lane < SIMD_WIDTH && first + lane < count; lane++)
            memcpy(hits[first + lane].weights, &points[lane], sizeof hits->weights);
    }
}
