#include "measure/face_tree.h"
#include "measure/box_tree.h"
#include "measure/packing.h"

SIMD_INLINE simd_box face_box(const named_face *face)
{
    const simd_int coordinates = {-1, -1, -1, 0, -1, -1, -1, 0};
    simd_box all = simd_of(INFINITY);
    for (int corner = 0; corner < 3; corner++)
        all = simd_min(all, simd_keep(coordinates, box_of(face->corners[corner])));
    return all;
}

SIMD_INLINE void set_bounds(face_tree *tree, uint32_t slot, simd_box bounds)
{
    for (int axis = 0; axis < 3; axis++) {
        tree->bounds[axis][slot] = bounds[axis];
        tree->bounds[3 + axis][slot] = -bounds[4 + axis];
    }
}

bool SIMD_NAME(face_tree_open)(face_tree *tree, uint32_t capacity, arena *arena)
{
    if (capacity >= LEAF_BIT / NODE_WIDTH)
        fail(arena->error, WHITTLE_NO_MEMORY, "a cluster of %u triangles is too large to test for crossings",
             capacity);
    const size_t slots = (size_t)capacity + SIMD_WIDTH, nodes = most_tree_nodes(capacity);
    for (int row = 0; row < 6; row++)
        tree->bounds[row] = ARENA_ZEROED(arena, float, slots);
    tree->faces = ARENA_NEW(arena, local_index, slots);
    tree->nodes = ARENA_NEW(arena, nearest_node, nodes);
    tree->slot_parents = ARENA_NEW(arena, uint32_t, slots);
    tree->node_parents = ARENA_NEW(arena, uint32_t, nodes);
    tree->queue = ARENA_NEW(arena, uint32_t, nodes + SIMD_WIDTH);
    tree->leaves = ARENA_NEW(arena, uint32_t, slots);
    tree->found = ARENA_NEW(arena, uint32_t, slots);
    tree->slot_count = tree->indexed = tree->node_count = 0;
    return !arena_failed(arena);
}

/* Finds the parents, and gives each leaf its size. A child that is not used becomes the root. */
static void link_parents(face_tree *tree)
{
    memset(tree->slot_parents, 0xff, tree->indexed * sizeof *tree->slot_parents);
    tree->node_parents[0] = NO_INDEX;
    for (uint32_t place = 0; place < NODE_WIDTH * tree->node_count; place++) {
        nearest_node *node = &tree->nodes[place / NODE_WIDTH];
        uint32_t *child = &node->children[place % NODE_WIDTH];
        if (node->lower[0][place % NODE_WIDTH] == INFINITY)
            *child = 0;
        else
            (*child & LEAF_BIT ? tree->slot_parents : tree->node_parents)[*child & ~LEAF_BIT] = place;
    }
    for (uint32_t slot = 0, begin = 0; slot < tree->indexed; slot++) {
        begin = tree->slot_parents[slot] == NO_INDEX ? begin : slot;
        const uint32_t place = tree->slot_parents[slot] = tree->slot_parents[begin];
        tree->nodes[place / NODE_WIDTH].children[place % NODE_WIDTH] =
            LEAF_BIT | (begin * NODE_WIDTH + slot - begin);
    }
}

bool SIMD_NAME(face_tree_build)(face_tree *tree, uint32_t count, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    simd_box *boxes = ARENA_NEW(scratch, simd_box, count);
    keyed *order = ARENA_NEW(scratch, keyed, 2 * (size_t)count);
    if (arena_failed(scratch))
        return false;
    for (local_index face = 0; face < count; face++) {
        const named_face corners = tree_face(tree, face);
        boxes[face] = face_box(&corners);
        order[face] = (keyed){0, face};
    }
    tree->slot_count = tree->indexed = count;
    tree->node_count =
        count ? SIMD_NAME(build_box_tree)(tree->nodes, boxes, boxes, order, order + count, count) : 0;
    for (uint32_t slot = 0; slot < count; slot++)
        set_bounds(tree, slot, boxes[tree->faces[slot] = (local_index)order[slot].value]);
    link_parents(tree);
    arena_restore(scratch, mark);
    return true;
}

/* A node's boxes only ever grow. */
SIMD_INLINE void grow_ancestors(face_tree *tree, uint32_t place, simd_box bounds)
{
    for (bool grows = true; grows && place != NO_INDEX; place = tree->node_parents[place / NODE_WIDTH]) {
        nearest_node *node = &tree->nodes[place / NODE_WIDTH];
        grows = false;
        for (int axis = 0; axis < 3; axis++) {
            float *lower = &node->lower[axis][place % NODE_WIDTH],
                  *upper = &node->upper[axis][place % NODE_WIDTH];
            const float low = bounds[axis], high = -bounds[4 + axis];
            grows |= (low < *lower) | (high > *upper);
            *lower = low < *lower ? low : *lower;
            *upper = high > *upper ? high : *upper;
        }
    }
}

void SIMD_NAME(face_tree_refit)(face_tree *tree, const uint32_t *slots, uint32_t count)
{
    for (const uint32_t *slot = slots; slot < slots + count; slot++) {
        const named_face face = tree_face(tree, tree->faces[*slot]);
        const simd_box bounds = face_is_gone(&face) ? simd_of(INFINITY) : face_box(&face);
        set_bounds(tree, *slot, bounds);
        if (*slot < tree->indexed)
            grow_ancestors(tree, tree->slot_parents[*slot], bounds);
    }
}

typedef struct query {
    simd lower[3], upper[3];
} query;

SIMD_INLINE query query_around(const face_tree *tree, const named_face *faces, uint32_t count)
{
    simd_box all = simd_of(INFINITY);
    for (uint32_t i = 0; i < count; i++)
        all = simd_min(all, face_box(&faces[i]));
    all -= 4 * (tree->error.relative * simd_abs(all) + tree->error.absolute);
    return (query){{simd_of(all[0]), simd_of(all[1]), simd_of(all[2])},
                   {simd_of(-all[4]), simd_of(-all[5]), simd_of(-all[6])}};
}

SIMD_INLINE simd_int overlaps(const query *query, int axis, const float *lower, const float *upper)
{
    return (simd_load(lower) <= query->upper[axis]) & (simd_load(upper) >= query->lower[axis]);
}

/* Breadth first, which needs no branch but the loop's. */
SIMD_INLINE size_t find_leaves(const face_tree *tree, const query *query, uint32_t first_slot)
{
    size_t leaves = 0;
    uint32_t *queue = tree->queue;
    queue[0] = 0;
    for (size_t next = 0, end = tree->node_count > 0; next < end; next++) {
        const nearest_node *node = &tree->nodes[queue[next]];
        simd_int hits = overlaps(query, 0, node->lower[0], node->upper[0]);
        for (int axis = 1; axis < 3; axis++)
            hits &= overlaps(query, axis, node->lower[axis], node->upper[axis]);
        const simd_int children = (simd_int)simd_load(node->children);
        end = append_lanes(queue, end, children, simd_bits(hits & (children > 0)));
        leaves = append_lanes(
            tree->leaves, leaves, children,
            simd_bits(hits & children & ((children & INT32_MAX) >= (int32_t)(first_slot * NODE_WIDTH))));
    }
    return leaves;
}

uint32_t SIMD_NAME(face_tree_find)(const face_tree *shared, const named_face *faces, uint32_t count,
                                   uint32_t first_slot)
{
    const face_tree own = *shared, *tree = &own; /* which writes to the lists cannot change */
    const query query = query_around(tree, faces, count);
    size_t leaves = find_leaves(tree, &query, first_slot), found = 0;
    for (uint32_t slot = tree->indexed; slot < tree->slot_count; slot++)
        tree->leaves[leaves++] = slot * NODE_WIDTH;
    for (size_t i = 0; i < leaves; i++) {
        const uint32_t begin = leaf_begin(tree->leaves[i]);
        simd_int hits = LANE_NUMBERS < (int32_t)leaf_size(tree->leaves[i]);
        for (int axis = 0; axis < 3; axis++)
            hits &= overlaps(&query, axis, tree->bounds[axis] + begin, tree->bounds[3 + axis] + begin);
        found = append_lanes(tree->found, found, LANE_NUMBERS + (int32_t)begin, simd_bits(hits));
    }
    return (uint32_t)found;
}
