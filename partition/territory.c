#include "partition/territory.h"
#include "measure/contact.h"
#include "measure/geometry.h"

/* Of the coordinates' size. Turning a point and clipping an edge at every depth err by far less. */
#define ROUNDING 0x1p-40

/* Each split that a triangle is clipped at adds a corner. One that is full is not clipped. */
enum { MOST_CORNERS = 16 };

typedef struct polygon {
    int count;
    place corners[MOST_CORNERS];
} polygon;

typedef struct descent {
    const cells *cells;
    double margin;
    territory_visitor *visit;
    void *context;
} descent;

/* A node of the top, or of the subtree that has been entered. */
typedef struct tree_node {
    const subtree *subtree;
    const cell_split *splits;
    size_t index, leaves;
} tree_node;

static tree_node root_of(const cells *cells)
{
    return (tree_node){NULL, cells->top, 1, cells_subtree_count(cells)};
}

/* False at a cell, and at a subtree that is not fetched. */
static inline bool reach_split(const cells *cells, tree_node *node)
{
    if (node->index >= node->leaves && !node->subtree) {
        const subtree *entered = cells_subtree(cells, node->index - node->leaves);
        if (entered)
            *node = (tree_node){entered, entered->splits, 1, cells_subtree_size(cells)};
    }
    return node->index < node->leaves;
}

static uint32_t cluster_at(tree_node node)
{
    return node.subtree ? node.subtree->clusters[node.index - node.leaves] : NO_INDEX;
}

static inline place place_at(const cells *cells, const double position[3])
{
    return place_of(cells, &(vertex){{position[0], position[1], position[2]}, 0});
}

static inline double rounding_of(const place *at)
{
    return ROUNDING * (fabs(at->along[0]) + fabs(at->along[1]) + fabs(at->along[2])) + 0x1p-1000;
}

/* The axes all have one length, which is not 1. */
static double along_axes(const cells *cells, double length)
{
    return 1.001 * length * sqrt(dot3(cells->axes[0], cells->axes[0]));
}

/* Keeps the part where `sign` times the coordinate along `axis` is at least `least`. */
static void clip(polygon *kept, const polygon *whole, uint64_t axis, double sign, double least)
{
    kept->count = 0;
    for (int i = 0; i < whole->count; i++) {
        const place *from = &whole->corners[i], *to = &whole->corners[(i + 1) % whole->count];
        const double here = sign * from->along[axis] - least, next = sign * to->along[axis] - least;
        if (kept->count + 2 > MOST_CORNERS || !isfinite(here - next)) {
            *kept = *whole;
            return;
        }
        if (here >= 0)
            kept->corners[kept->count++] = *from;
        for (int k = 0; k < 3 && (here >= 0) != (next >= 0); k++)
            kept->corners[kept->count].along[k] =
                from->along[k] + here / (here - next) * (to->along[k] - from->along[k]);
        kept->count += (here >= 0) != (next >= 0);
    }
}

static bool visit_below(const descent *descent, tree_node node, const polygon *shape)
{
    while (reach_split(descent->cells, &node)) {
        const cell_split split = node.splits[node.index];
        const uint64_t axis = axis_of(split);
        bool is_below = axis != ID_AXIS, is_above = is_below;
        for (int i = 0; i < shape->count; i++) {
            is_below &= shape->corners[i].along[axis] - split.at < -descent->margin;
            is_above &= shape->corners[i].along[axis] - split.at > descent->margin;
        }
        node.index = 2 * node.index + is_above;
        if (is_below || is_above)
            continue;
        for (int side = -1; side <= 1; side += 2, node.index++) {
            polygon part;
            part.count = 0;
            if (axis != ID_AXIS && shape->count > 1 && (node.index < node.leaves || !node.subtree))
                clip(&part, shape, axis, side, side * split.at - descent->margin);
            if (!visit_below(descent, node, part.count ? &part : shape))
                return false;
        }
        return true;
    }
    return descent->visit(descent->context, cluster_at(node));
}

bool visit_territories(const partition *plan, hull hull, territory_visitor *visit, void *context)
{
    const cells *cells = &plan->cells;
    if (!cells->top)
        return visit(context, 0);
    descent descent = {cells, along_axes(cells, hull.radius), visit, context};
    polygon shape;
    for (shape.count = 0; shape.count < hull.count; shape.count++) {
        shape.corners[shape.count] = place_at(cells, hull.corners[shape.count]);
        descent.margin += rounding_of(&shape.corners[shape.count]);
    }
    return visit_below(&descent, root_of(cells), &shape);
}

static bool is_cluster(void *wanted, uint32_t cluster)
{
    return cluster == *(const uint32_t *)wanted;
}

static void enter_cell(territory *territory, const place *at)
{
    const cells *cells = &territory->plan->cells;
    place bounds[2] = {{{INFINITY, INFINITY, INFINITY, INFINITY}},
                       {{-INFINITY, -INFINITY, -INFINITY, -INFINITY}}};
    tree_node node = root_of(cells);
    bool is_shared = false;
    while (reach_split(cells, &node)) {
        const cell_split split = node.splits[node.index];
        const bool is_above = at->along[axis_of(split)] > split.at;
        double *bound = &bounds[is_above].along[axis_of(split)];
        *bound = (split.at > *bound) == is_above ? split.at : *bound;
        is_shared |= axis_of(split) == ID_AXIS;
        node.index = 2 * node.index + is_above;
    }
    const bool is_own = !is_shared && cluster_at(node) == territory->cluster;
    territory->cell = is_own ? &node.subtree->clusters[node.index - node.leaves] : NULL;
    territory->upper = bounds[0];
    territory->lower = bounds[1];
}

static inline bool cell_holds(const territory *territory, const place *at, double margin)
{
    bool holds = true;
    for (int axis = 0; axis < 3; axis++)
        holds &= (at->along[axis] - territory->lower.along[axis] > margin) &
                 (territory->upper.along[axis] - at->along[axis] > margin);
    return holds;
}

/* The territory's cell that surely holds a ball; NULL if there is none. The radius is along the cells' axes.
 */
static inline const uint32_t *cell_around(territory *territory, const double centre[3], double radius)
{
    const place at = place_at(&territory->plan->cells, centre);
    const double rounding = rounding_of(&at);
    if (!cell_holds(territory, &at, rounding))
        enter_cell(territory, &at);
    return cell_holds(territory, &at, rounding + radius) ? territory->cell : NULL;
}

bool territory_holds(territory *territory, hull hull)
{
    const cells *cells = &territory->plan->cells;
    if (!cells->top)
        return true;
    const double radius = along_axes(cells, hull.radius);
    const uint32_t *cell = cell_around(territory, hull.corners[0], radius);
    for (int i = 1; cell && i < hull.count; i++)
        cell = cell_around(territory, hull.corners[i], radius) == cell ? cell : NULL;
    return cell || visit_territories(territory->plan, hull, is_cluster, &territory->cluster);
}

uint32_t list_straddling_faces(territory *territory, const mesh *mesh, local_index *faces, arena *scratch)
{
    const uint32_t **cells = ARENA_NEW(scratch, const uint32_t *, mesh->vertex_count);
    if (!cells || !territory->plan->cells.top)
        return 0;
    for (local_index v = 0; v < mesh->vertex_count; v++)
        cells[v] = cell_around(territory, mesh->vertices[v].position, 0);
    uint32_t count = 0;
    for (local_index face = 0; face < mesh->face_count; face++) {
        const local_index *at = mesh->corners + 3 * (size_t)face;
        if (cells[at[0]] && cells[at[0]] == cells[at[1]] && cells[at[0]] == cells[at[2]])
            continue; /* a cell is convex */
        const exact_face corners = exact_face_of(mesh, face);
        faces[count] = face;
        count += !visit_territories(territory->plan, (hull){corners.corners, 3, 0}, is_cluster,
                                    &territory->cluster);
    }
    return count;
}

void want_territories(const partition *plan, box bounds, double radius)
{
    if (box_is_empty(&bounds))
        return;
    double size = 0;
    for (int axis = 0; axis < 3; axis++)
        size += fabs(bounds.lower[axis]) + fabs(bounds.upper[axis]) + 2 * fabs(plan->cells.origin[axis]);
    for (int axis = 0; axis < 3; axis++) {
        bounds.lower[axis] -= 1.01 * radius + 16 * ROUNDING * size;
        bounds.upper[axis] += 1.01 * radius + 16 * ROUNDING * size;
    }
    cells_want(&plan->cells, &bounds);
}
