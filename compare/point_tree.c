#include "compare/point_tree.h"
#include "mesh/sort.h"
#include <stdlib.h>
#include <string.h>

enum { POINTS_PER_LEAF = 8, BITS_PER_AXIS = 21 };

typedef struct point_node {
    box bounds;
    double reach;       /* the largest */
    uint32_t listed_by; /* the last search that found all its points */
} point_node;

/* Puts two zeroes between neighbouring bits. */
static uint64_t spread_bits(uint64_t bits)
{
    bits = (bits | bits << 32) & 0x1f00000000ffff;
    bits = (bits | bits << 16) & 0x1f0000ff0000ff;
    bits = (bits | bits << 8) & 0x100f00f00f00f00f;
    bits = (bits | bits << 4) & 0x10c30c30c30c30c3;
    return (bits | bits << 2) & 0x1249249249249249;
}

static uint64_t morton_code(const box *bounds, double extent, const double position[3])
{
    uint64_t code = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double part = (position[axis] - bounds->lower[axis]) / extent;
        code |= spread_bits(part <= 1 ? (uint64_t)(part * ((1 << BITS_PER_AXIS) - 1)) : 0) << axis;
    }
    return code;
}

static int by_bytes(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(surface_point));
}

void order_points(surface_point *points, size_t count, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    keyed *order = ARENA_NEW(scratch, keyed, 2 * count);
    const surface_point *old = count ? arena_copy(scratch, points, count, sizeof *points) : NULL;
    if (!order || !old)
        return;
    box bounds = box_empty();
    for (size_t i = 0; i < count; i++)
        box_include(&bounds, old[i].position);
    const double extent = box_extent(&bounds);
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){morton_code(&bounds, extent, old[i].position), i};
    sort_keyed(order, order + count, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && order[end].key == order[first].key; end++)
            points[end] = old[order[end].value];
        if (end - first > 1)
            qsort(points + first, end - first, sizeof *points, by_bytes);
    }
    arena_restore(scratch, mark);
}

static size_t first_point_of(const point_tree *tree, size_t leaf)
{
    return (leaf - tree->leaves) * tree->count / tree->leaves;
}

static void include(point_node *node, const double lower[3], const double upper[3], double reach)
{
    box_include(&node->bounds, lower);
    box_include(&node->bounds, upper);
    node->reach = reach > node->reach ? reach : node->reach;
}

bool point_tree_build(point_tree *tree, const surface_point *points, const double *reaches, size_t count,
                      arena *arena)
{
    *tree =
        (point_tree){points, count, 1, .reaches = reaches, .listed_by = ARENA_ZEROED(arena, uint32_t, count)};
    while (tree->leaves * POINTS_PER_LEAF < count)
        tree->leaves *= 2;
    tree->nodes = ARENA_NEW(arena, point_node, 2 * tree->leaves);
    if (arena_failed(arena))
        return false;
    for (size_t at = 2 * tree->leaves - 1; at > 0; at--) {
        point_node *node = &tree->nodes[at];
        *node = (point_node){.bounds = box_empty()};
        if (at < tree->leaves)
            for (const point_node *child = &tree->nodes[2 * at]; child <= &tree->nodes[2 * at + 1]; child++)
                include(node, child->bounds.lower, child->bounds.upper, child->reach);
        else
            for (size_t i = first_point_of(tree, at); i < first_point_of(tree, at + 1); i++)
                include(node, points[i].position, points[i].position, reaches ? reaches[i] : 0);
    }
    return true;
}

point_search point_search_begin(point_tree *tree, double margin, uint32_t *found)
{
    tree->search++;
    return (point_search){tree, margin, found, 0};
}

static inline bool is_near(const point_search *search, const box *bounds, const double lower[3],
                           const double upper[3], double reach)
{
    const double squared = box_gap_squared(bounds, lower, upper);
    return search->tree->reaches ? reach > search->margin && squared < reach * reach
                                 : squared <= search->margin * search->margin;
}

static bool search_leaf(point_search *search, const box *bounds, size_t leaf)
{
    point_tree *tree = search->tree;
    bool any = false, all = true;
    for (size_t i = first_point_of(tree, leaf), end = first_point_of(tree, leaf + 1); i < end; i++) {
        const double *position = tree->points[i].position;
        if (is_near(search, bounds, position, position, tree->reaches ? tree->reaches[i] : 0)) {
            if (tree->listed_by[i] != tree->search)
                search->found[search->count++] = (uint32_t)i;
            tree->listed_by[i] = tree->search;
            any = true;
        }
        all &= tree->listed_by[i] == tree->search;
    }
    tree->nodes[leaf].listed_by = all ? tree->search : 0;
    return any;
}

/* Nodes that have nothing new are not entered, or many large boxes would each visit every point. */
/* NOLINTNEXTLINE(misc-no-recursion): the tree is balanced */
static bool search_node(point_search *search, const box *bounds, size_t at)
{
    point_tree *tree = search->tree;
    point_node *node = &tree->nodes[at];
    if (!is_near(search, bounds, node->bounds.lower, node->bounds.upper, node->reach))
        return false;
    if (node->listed_by == tree->search)
        return true;
    if (at >= tree->leaves)
        return search_leaf(search, bounds, at);
    const bool in_first = search_node(search, bounds, 2 * at),
               in_second = search_node(search, bounds, 2 * at + 1);
    if (tree->nodes[2 * at].listed_by == tree->search && tree->nodes[2 * at + 1].listed_by == tree->search)
        node->listed_by = tree->search;
    return in_first || in_second;
}

bool find_points_near(point_search *search, const box *bounds)
{
    return search->tree->count && search_node(search, bounds, 1);
}
