/* An octree over instances. Building puts them in the tree's order, so that each node is a run of slots, and
 * culling gives runs. */
#include "bridge.h"
#include <math.h>
#include <stdlib.h>

enum { LEAF_SIZE = 16, MAX_DEPTH = 48 };

typedef struct bounds {
    double center[3], radius, lower[3], upper[3];
} bounds;

typedef struct item {
    bounds bounds;
    double instance; /* a double, so that the page sees items as one array of numbers */
} item;

typedef struct run {
    uint32_t first, end;
} run;

typedef struct node {
    bounds bounds;
    run slots, children;
} node;

static item *items;
static node *nodes;
static run *visible;
static uint32_t item_count, node_count, visible_count;

/* The items to fill in before building; NULL without memory. */
item *EXPORT(octree_resize)(uint32_t count)
{
    free(items);
    free(nodes);
    free(visible);
    item_count = count;
    items = calloc(count + 1, sizeof *items);
    nodes = calloc(count + 1, 2 * sizeof *nodes); /* no node has just one child */
    visible = calloc(count / 2 + 1, sizeof *visible);
    return nodes && visible ? items : NULL;
}

static void grow(bounds *box, const double lower[3], const double upper[3])
{
    for (int axis = 0; axis < 3; axis++) {
        box->lower[axis] = lower[axis] < box->lower[axis] ? lower[axis] : box->lower[axis];
        box->upper[axis] = upper[axis] > box->upper[axis] ? upper[axis] : box->upper[axis];
    }
}

/* Around the items, or around their centres alone. */
static bounds enclose(run slots, bool centers)
{
    bounds all = {.lower = {INFINITY, INFINITY, INFINITY}, .upper = {-INFINITY, -INFINITY, -INFINITY}};
    for (uint32_t slot = slots.first; slot < slots.end; slot++) {
        const bounds *one = &items[slot].bounds;
        grow(&all, centers ? one->center : one->lower, centers ? one->center : one->upper);
    }
    double squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double half = (all.upper[axis] - all.lower[axis]) / 2;
        all.center[axis] = all.lower[axis] + half;
        squared += half * half;
    }
    all.radius = sqrt(squared);
    return all;
}

/* Moves the items below `middle` to the front, and returns the first slot after them. */
static uint32_t partition(run slots, int axis, double middle)
{
    uint32_t split = slots.first;
    for (uint32_t slot = slots.first; slot < slots.end; slot++) {
        if (items[slot].bounds.center[axis] >= middle)
            continue;
        const item moved = items[slot];
        items[slot] = items[split];
        items[split++] = moved;
    }
    return split;
}

/* Adds a node for each octant that holds items. Short axes are not split, so a flat field gets a quadtree. */
static void add_octants(run slots, const bounds *centers, int axis)
{
    if (slots.first == slots.end)
        return;
    if (axis == 3) {
        nodes[node_count++] = (node){.slots = slots};
        return;
    }
    const bool long_axis = centers->upper[axis] - centers->lower[axis] > centers->radius / 2;
    const uint32_t split = long_axis ? partition(slots, axis, centers->center[axis]) : slots.end;
    add_octants((run){slots.first, split}, centers, axis + 1);
    add_octants((run){split, slots.end}, centers, axis + 1);
}

static void build(node *parent, int depth)
{
    parent->bounds = enclose(parent->slots, false);
    if (parent->slots.end - parent->slots.first <= LEAF_SIZE || depth == MAX_DEPTH)
        return;
    const bounds centers = enclose(parent->slots, true);
    const uint32_t first = node_count;
    add_octants(parent->slots, &centers, 0);
    if (node_count - first == 1) /* all in one spot */
        node_count = first;
    parent->children = (run){first, node_count};
    for (uint32_t child = first; child < parent->children.end; child++)
        build(&nodes[child], depth + 1);
}

/* Returns where culling leaves its runs. */
run *EXPORT(octree_build)(void)
{
    nodes[0] = (node){.slots = {0, item_count}};
    node_count = 1;
    build(&nodes[0], 0);
    return visible;
}

static bool in_view(const bounds *shape, uint32_t *planes)
{
    return !*planes ||
           (whittle_frustum_meets_sphere(&bridge_frustum, shape->center, shape->radius, planes) &&
            (!*planes || whittle_frustum_meets_box(&bridge_frustum, shape->lower, shape->upper, planes)));
}

static void show(run slots)
{
    if (visible_count && visible[visible_count - 1].end == slots.first)
        visible[visible_count - 1].end = slots.end;
    else
        visible[visible_count++] = slots;
}

static void cull(const node *parent, uint32_t planes)
{
    if (!in_view(&parent->bounds, &planes))
        return;
    if (!planes) {
        show(parent->slots);
    } else if (parent->children.first < parent->children.end) {
        for (uint32_t child = parent->children.first; child < parent->children.end; child++)
            cull(&nodes[child], planes);
    } else {
        for (uint32_t slot = parent->slots.first; slot < parent->slots.end; slot++) {
            uint32_t own_planes = planes;
            if (in_view(&items[slot].bounds, &own_planes))
                show((run){slot, slot + 1});
        }
    }
}

/* Returns the number of runs. */
uint32_t EXPORT(octree_cull)(bool culling)
{
    visible_count = 0;
    if (item_count)
        cull(&nodes[0], culling ? WHITTLE_ALL_PLANES : 0);
    return visible_count;
}
