/* Slivers that lie across the axes have boxes that all overlap, so a search would meet most of them. Where
 * that is so, each child also gets a box that is turned to fit it. The axes come from a large triangle on its
 * corners, after Larsson and Källberg, "Fast computation of tight-fitting oriented bounding boxes" (2011).
 *
 * Each lane works on one child of a node. */
#include "measure/flat_triangle.h"
#include "measure/nearest_tree.h"

/* The area of the children's boxes over that of their node's: 1 where they tile a surface, 2 where they fill
 * a volume, and 8 where they coincide. */
#define CROWDED 3.0f
/* Both are chosen: the faces of a child that decide its axes, and the most faces that are quicker to measure
 * than to bound. */
enum { SAMPLES = 4, FEW_FACES = 3 * SIMD_WIDTH };

typedef struct child_runs {
    uint32_t begin[NODE_WIDTH], size[NODE_WIDTH]; /* of slots; an unused child has slot 0 */
    uint32_t longest;
} child_runs;

SIMD_INLINE simd box_areas(simd3 sizes)
{
    return simd3_dot(sizes, (simd3){sizes.y, sizes.z, sizes.x});
}

/* A node with only leaves below it does not count: overlap among so few faces costs little. */
SIMD_INLINE bool is_crowded(const nearest_node *node)
{
    if (simd_bits((simd_int)simd_load(node->children)) == (1u << NODE_WIDTH) - 1)
        return false;
    simd own[3], whole[3];
    for (int axis = 0; axis < 3; axis++) {
        const simd lower = simd_load(node->lower[axis]), upper = simd_load(node->upper[axis]);
        own[axis] = upper - lower;
        whole[axis] = simd_greatest(upper) - simd_least(lower);
    }
    return simd_sum(box_areas((simd3){own[0], own[1], own[2]}))[0] >
           CROWDED * box_areas((simd3){whole[0], whole[1], whole[2]})[0];
}

static uint32_t first_slot(const nearest_index *index, uint32_t child)
{
    while (!(child & LEAF_BIT))
        child = index->nodes[child].children[0];
    return child & ~LEAF_BIT;
}

/* A child's slots end where the next one's begin, or at its node's `end`. */
static child_runs find_runs(const nearest_index *index, const nearest_node *node, uint32_t end)
{
    child_runs runs = {0};
    for (int child = 0; child < NODE_WIDTH; child++)
        runs.begin[child] = first_slot(index, node->children[child]);
    for (int child = 0; child < NODE_WIDTH; child++) {
        uint32_t next = end;
        for (const uint32_t *other = runs.begin; other < runs.begin + NODE_WIDTH; other++)
            next = *other > runs.begin[child] && *other < next ? *other : next;
        runs.size[child] = node->lower[0][child] == INFINITY ? 1 : next - runs.begin[child];
        runs.longest = runs.size[child] > runs.longest ? runs.size[child] : runs.longest;
    }
    return runs;
}

/* The corners of each child's face number `step`, or of its last; or else of that one of its SAMPLES. */
SIMD_INLINE void gather_corners(const nearest_index *index, const child_runs *runs, uint32_t step,
                                bool is_sample, simd3 at[3])
{
    uint32_t corners[3 * SIMD_WIDTH];
    for (size_t lane = 0; lane < SIMD_WIDTH; lane++) {
        const size_t last = runs->size[lane] - 1;
        const size_t place = is_sample ? last * step / (SAMPLES - 1) : step < last ? step : last;
        const size_t face = index->faces[runs->begin[lane] + place];
        memcpy(&corners[3 * lane], &index->corners[3 * face], 3 * sizeof *corners);
    }
    const simd_triangles faces = simd_gather_triangles((const float4 *)index->points, corners);
    at[0] = faces.a, at[1] = faces.b, at[2] = faces.c;
}

/* Along the longest side, and from there toward the farthest corner. */
SIMD_INLINE void choose_axes(const nearest_index *index, const child_runs *runs, simd3 axes[3])
{
    simd3 corners[3 * SAMPLES];
    for (uint32_t sample = 0; sample < SAMPLES; sample++)
        gather_corners(index, runs, sample, true, corners + 3 * (size_t)sample);
    simd3 start = corners[0], along = {0}, aside = {0};
    for (size_t corner = 0; corner < 3 * (size_t)SAMPLES; corner++) {
        const simd3 side = simd3_sub(corners[corner - corner % 3 + (corner + 1) % 3], corners[corner]);
        const simd_int is_longer = simd3_dot(side, side) > simd3_dot(along, along);
        start = simd3_select(is_longer, corners[corner], start);
        along = simd3_select(is_longer, side, along);
    }
    axes[0] = direction_or(along, (simd3){.x = simd_of(1)});
    for (size_t corner = 0; corner < 3 * (size_t)SAMPLES; corner++) {
        const simd3 offset = without_part_along(simd3_sub(corners[corner], start), axes[0]);
        aside = simd3_select(simd3_dot(offset, offset) > simd3_dot(aside, aside), offset, aside);
    }
    axes[1] = direction_across(aside, axes[0]);
    axes[2] = simd3_cross(axes[0], axes[1]);
}

static void fit_boxes(const nearest_index *index, const child_runs *runs, oriented_boxes *boxes)
{
    simd3 axes[3];
    choose_axes(index, runs, axes);
    simd lower[3], upper[3];
    for (int axis = 0; axis < 3; axis++)
        lower[axis] = simd_of(INFINITY), upper[axis] = simd_of(-INFINITY);
    for (uint32_t step = 0; step < runs->longest; step++) {
        simd3 corners[3];
        gather_corners(index, runs, step, false, corners);
        for (int axis = 0; axis < 3; axis++) {
            for (int corner = 0; corner < 3; corner++) {
                const simd coordinate = simd3_dot(axes[axis], corners[corner]);
                lower[axis] = simd_min(lower[axis], coordinate);
                upper[axis] = simd_max(upper[axis], coordinate);
            }
        }
    }
    memcpy(boxes->axes, axes, sizeof axes);
    memcpy(boxes->lower, lower, sizeof lower);
    memcpy(boxes->upper, upper, sizeof upper);
}

/* Gives boxes to the crowded nodes at or below this one, and to all below those. */
static void orient_below(nearest_index *index, uint32_t at, uint32_t end, bool is_in_crowd, arena *arena)
{
    const nearest_node *node = &index->nodes[at];
    const child_runs runs = find_runs(index, node, end);
    is_in_crowd = is_in_crowd || is_crowded(node);
    oriented_boxes *boxes = is_in_crowd ? ARENA_NEW(arena, oriented_boxes, 1) : NULL;
    if (boxes)
        fit_boxes(index, &runs, boxes);
    index->oriented[at] = boxes;
    for (int child = 0; child < NODE_WIDTH; child++)
        if (runs.size[child] > FEW_FACES)
            orient_below(index, node->children[child], runs.begin[child] + runs.size[child], is_in_crowd,
                         arena);
}

bool SIMD_NAME(nearest_is_crowded)(const nearest_index *index, uint32_t node_count)
{
    for (uint32_t at = 0; at < node_count; at++)
        if (is_crowded(&index->nodes[at]))
            return true;
    return false;
}

void SIMD_NAME(nearest_orient)(nearest_index *index, uint32_t node_count, arena *arena)
{
    index->oriented = ARENA_ZEROED(arena, const oriented_boxes *, node_count);
    if (index->oriented)
        orient_below(index, 0, index->face_count, false, arena);
}
