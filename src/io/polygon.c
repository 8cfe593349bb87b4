/* Ear clipping (Meisters 1975). Only a clipped ear's neighbours are tested again, and the corners that can
 * block an ear are found through a tree of boxes over runs of the outline, so a corner costs about log n. */
#include "io/polygon.h"
#include <math.h>

enum { LEAF_CORNERS = 8, SMALL_POLYGON = 16, MOST_SCANS = 8 };

/* Rounding bends a straight side a little, and a triangle along it would be a sliver. So the first scan
 * takes corners within this angle of a line to be on it. */
#define STRAIGHT 1e-3

typedef struct corner {
    double x, y;
    uint32_t previous, next;
    bool blocks, queued, clipped; /* only a corner that is not convex can be the first inside an ear */
} corner;

typedef struct chain {
    double left, right, bottom, top;
    uint32_t blockers;
} chain;

typedef struct outline {
    corner *corners;
    chain *runs;     /* a binary heap from 1; leaves start at `leaves` */
    uint32_t *queue; /* a ring of `count` */
    uint32_t *triangles;
    uint32_t count, remaining, leaves, queue_front, queue_size, survivor;
    double slack; /* STRAIGHT, and later 0 */
} outline;

static double turn(const corner *a, const corner *b, double x, double y)
{
    return (b->x - a->x) * (y - a->y) - (b->y - a->y) * (x - a->x);
}

static double squared_distance(const corner *a, const corner *b)
{
    return (b->x - a->x) * (b->x - a->x) + (b->y - a->y) * (b->y - a->y);
}

static bool is_convex(const outline *outline, uint32_t at)
{
    const corner *b = &outline->corners[at], *a = &outline->corners[b->previous],
                 *c = &outline->corners[b->next];
    const double area = turn(a, b, c->x, c->y);
    return area * fabs(area) >
           outline->slack * outline->slack * squared_distance(a, b) * squared_distance(b, c);
}

/* Drops the axis that the polygon's area faces most, so that the outline runs counter-clockwise. */
static void flatten(const double (*points)[3], uint32_t count, corner *corners)
{
    double normal[3] = {0};
    for (uint32_t i = 1; i + 1 < count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            const int u = (axis + 1) % 3, v = (axis + 2) % 3;
            normal[axis] += (points[i][u] - points[0][u]) * (points[i + 1][v] - points[0][v]) -
                            (points[i][v] - points[0][v]) * (points[i + 1][u] - points[0][u]);
        }
    }
    int dropped = fabs(normal[1]) > fabs(normal[0]);
    dropped = fabs(normal[2]) > fabs(normal[dropped]) ? 2 : dropped;
    const int u = (dropped + (normal[dropped] < 0 ? 2 : 1)) % 3, v = 3 - dropped - u;
    for (uint32_t i = 0; i < count; i++)
        corners[i] = (corner){.x = points[i][u] - points[0][u],
                              .y = points[i][v] - points[0][v],
                              .previous = i ? i - 1 : count - 1,
                              .next = i + 1 < count ? i + 1 : 0};
}

static void update_blocking(outline *outline, uint32_t at)
{
    corner *corner = &outline->corners[at];
    const bool blocks = !corner->clipped && !is_convex(outline, at);
    if (blocks == corner->blocks)
        return;
    corner->blocks = blocks;
    for (uint32_t node = outline->leaves + at / LEAF_CORNERS; node; node /= 2) {
        chain *around = &outline->runs[node];
        if (!blocks)
            around->blockers--;
        else if (!around->blockers)
            *around = (chain){corner->x, corner->x, corner->y, corner->y, 1};
        else
            *around =
                (chain){fmin(around->left, corner->x), fmax(around->right, corner->x),
                        fmin(around->bottom, corner->y), fmax(around->top, corner->y), around->blockers + 1};
    }
}

/* A triangle to be cut off, with a margin outside the cut: its side from the last corner to the first. */
typedef struct ear {
    const corner *corners[3];
    double margin, least_turn;
} ear;

static bool is_outside(const ear *ear, int side, double x, double y)
{
    return turn(ear->corners[side], ear->corners[(side + 1) % 3], x, y) < (side == 2 ? ear->least_turn : 0);
}

static bool chain_meets(const chain *chain, const ear *ear)
{
    int left = 0, right = 0, below = 0, above = 0;
    for (int i = 0; i < 3; i++) {
        const corner *a = ear->corners[i], *b = ear->corners[(i + 1) % 3];
        if (is_outside(ear, i, b->y > a->y ? chain->left : chain->right,
                       b->x > a->x ? chain->top : chain->bottom))
            return false;
        left += a->x<chain->left - ear->margin, right += a->x> chain->right + ear->margin;
        below += a->y<chain->bottom - ear->margin, above += a->y> chain->top + ear->margin;
    }
    return left < 3 && right < 3 && below < 3 && above < 3;
}

/* A corner on top of one of the ear's own is the other side of a bridge to a hole, and does not block. */
static bool corner_blocks(const corner *other, const ear *ear)
{
    for (int i = 0; i < 3; i++)
        if ((other->x == ear->corners[i]->x && other->y == ear->corners[i]->y) ||
            is_outside(ear, i, other->x, other->y))
            return false;
    return true;
}

static bool is_ear(const outline *outline, uint32_t at)
{
    const corner *corners = outline->corners, *before = &corners[corners[at].previous],
                 *after = &corners[corners[at].next];
    if (corners[at].blocks)
        return false;
    const double cut = squared_distance(before, after);
    const ear ear = {{before, &corners[at], after}, outline->slack * sqrt(cut), -outline->slack * cut};
    uint32_t pending[32] = {1};
    for (int depth = 1; depth;) {
        const uint32_t node = pending[--depth];
        if (!outline->runs[node].blockers || !chain_meets(&outline->runs[node], &ear))
            continue;
        if (node < outline->leaves) {
            pending[depth++] = 2 * node;
            pending[depth++] = 2 * node + 1;
            continue;
        }
        const uint32_t first = (node - outline->leaves) * LEAF_CORNERS;
        for (uint32_t i = first; i < first + LEAF_CORNERS && i < outline->count; i++)
            if (corners[i].blocks && corner_blocks(&corners[i], &ear))
                return false;
    }
    return true;
}

static void enqueue(outline *outline, uint32_t at)
{
    if (!outline->corners[at].queued)
        outline->queue[(outline->queue_front + outline->queue_size++) % outline->count] = at;
    outline->corners[at].queued = true;
}

static void clip(outline *outline, uint32_t at)
{
    corner *corners = outline->corners;
    const uint32_t ear[3] = {corners[at].previous, at, corners[at].next};
    corners[ear[0]].next = ear[2];
    corners[ear[2]].previous = ear[0];
    corners[at].clipped = true;
    outline->remaining--;
    outline->survivor = ear[2];
    for (int i = 0; i < 3; i++) {
        *outline->triangles++ = ear[i];
        update_blocking(outline, ear[i]);
    }
    enqueue(outline, ear[0]);
    enqueue(outline, ear[2]);
}

static void clip_queued_ears(outline *outline)
{
    while (outline->queue_size && outline->remaining > 2) {
        const uint32_t at = outline->queue[outline->queue_front];
        outline->queue_front = (outline->queue_front + 1) % outline->count;
        outline->queue_size--;
        outline->corners[at].queued = false;
        if (!outline->corners[at].clipped && is_ear(outline, at))
            clip(outline, at);
    }
}

/* A corner that repeats its neighbour, or ends a spike of no width, hides the true turn there. */
static bool is_idle(const corner *corners, uint32_t at)
{
    const corner *b = &corners[at], *a = &corners[b->previous], *c = &corners[b->next];
    return turn(a, b, c->x, c->y) == 0 && (a->x - b->x) * (c->x - b->x) + (a->y - b->y) * (c->y - b->y) >= 0;
}

static void clip_all(outline *outline)
{
    /* A simple polygon is done in two scans; one that touches itself may take more. */
    for (int scan = 0; scan < MOST_SCANS && outline->remaining > 2; scan++) {
        outline->slack = scan ? 0 : STRAIGHT;
        for (uint32_t i = 0; i < outline->count; i++)
            update_blocking(outline, i);
        for (uint32_t i = 0; i < outline->count && outline->remaining > 2; i++) {
            if (!outline->corners[i].clipped && is_idle(outline->corners, i))
                clip(outline, i);
            enqueue(outline, i);
        }
        clip_queued_ears(outline);
    }
    while (outline->remaining > 2) { /* it crosses itself, and has no right answer */
        clip(outline, outline->survivor);
        clip_queued_ears(outline);
    }
}

static bool fan_if_convex(const outline *outline)
{
    const uint32_t count = outline->count;
    uint32_t *triangles = outline->triangles;
    for (uint32_t i = 0; i < count; i++)
        if (!is_convex(outline, i))
            return false;
    for (uint32_t i = 1; i + 1 < count; i++) {
        *triangles++ = 0;
        *triangles++ = i;
        *triangles++ = i + 1;
    }
    return true;
}

bool polygon_triangulate(const double (*points)[3], uint32_t count, uint32_t *triangles, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    corner few[SMALL_POLYGON];
    outline outline = {
        .triangles = triangles, .count = count, .remaining = count, .leaves = 1, .slack = STRAIGHT};
    outline.corners = count <= SMALL_POLYGON ? few : ARENA_NEW(scratch, corner, count);
    if (!outline.corners)
        return false;
    flatten(points, count, outline.corners);
    if (!fan_if_convex(&outline)) {
        while (outline.leaves * LEAF_CORNERS < count)
            outline.leaves *= 2;
        outline.runs = ARENA_ZEROED(scratch, chain, 2 * (size_t)outline.leaves);
        outline.queue = ARENA_NEW(scratch, uint32_t, count);
        if (!arena_failed(scratch))
            clip_all(&outline);
    }
    arena_restore(scratch, mark);
    return !arena_failed(scratch);
}
