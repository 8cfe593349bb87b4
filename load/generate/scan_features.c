/* A scan's small features: holes, handles, tunnels, thin sheets and small components.
 * Each feature takes a rectangle of the tile for itself and stays in the box over it, so none crosses
 * another. Curves use only square roots: the last bits of sin and cos differ between processors. */
#include "load/generate/scan_tile.h"
#include <math.h>

enum { TRIES = 12, MOST_SIZE = 40, MOST_RING = 4 * (MOST_SIZE + 2) };

/* In squares. The margin is kept from the limits of a feature's box, for the jitter on both sides. */
static const double MARGIN = 0.25, JITTER = 0.08, SHEET_THICKNESS = 0.25;
/* An arch that sprang straight from the ground would lean so low that its faces could fold onto it. */
static const double ARCH_LIFT = 0.4;

/* A rectangle of squares, with coordinates of its own: `a` along its length and `b` across. */
typedef struct area {
    scan_tile *tile;
    int32_t length, width;
    int32_t u, v; /* where a and b are 0 */
    bool turned;  /* by a quarter, so that `a` runs along v */
} area;

static double area_u(const area *area, double a, double b)
{
    return area->u + (area->turned ? -b : a);
}

static double area_v(const area *area, double a, double b)
{
    return area->v + (area->turned ? a : b);
}

static uint8_t *area_point(const area *area, int32_t a, int32_t b)
{
    return scan_tile_point(area->tile, (int32_t)area_u(area, a, b), (int32_t)area_v(area, a, b));
}

static local_index area_add_foot(const area *area, int32_t a, int32_t b)
{
    return scan_tile_add_foot(area->tile, (int32_t)area_u(area, a, b), (int32_t)area_v(area, a, b));
}

static local_index area_add_vertex(const area *area, double a, double b, double height)
{
    return scan_tile_add_vertex(area->tile, area_u(area, a, b), area_v(area, a, b), height);
}

/* Flags the squares across the area, from `from` along it up to `to`. */
static void drop_squares(const area *area, int32_t from, int32_t to, uint8_t flags)
{
    for (int32_t a = from; a < to; a++)
        for (int32_t b = 0; b < area->width; b++)
            *area_point(area, a, b + area->turned) |= flags;
}

/* A random start for `length` squares along one axis, off the tile's border and at least `inset` from the
 * panel's ends. Negative if there is none. */
static int32_t choose_start(scan_tile *tile, int axis, int32_t tile_length, int32_t length, double inset)
{
    const panel *panel = tile->place.panel;
    const int32_t origin = tile->place.origin[axis];
    const int32_t least = (int32_t)fmax(1, ceil(panel->low[axis] + inset) - origin);
    const int32_t most = (int32_t)fmin(tile_length - 1, floor(panel->high[axis] - inset) - origin) - length;
    return least <= most ? rng_integer(&tile->rng, least, most) : -1;
}

/* Tries one place for a feature of at most `vertices` that rises to `height`, or sinks if that is negative.
 * Staying as far from the panel's edges keeps it off the features of the panels that meet there. */
static bool claim_area(area *area, double height, int32_t vertices)
{
    scan_tile *tile = area->tile;
    const panel *panel = tile->place.panel;
    const double reach = fabs(height) + MARGIN;
    if (reach > (height < 0 ? panel->behind : panel->in_front) || (uint32_t)vertices > tile->feature_room)
        return false;
    area->turned = rng_integer(&tile->rng, 0, 1);
    const int32_t along_u = area->turned ? area->width : area->length;
    const int32_t left = choose_start(tile, panel->u, tile->place.width, along_u, reach);
    area->v = choose_start(tile, panel->v, tile->place.height, area->length + area->width - along_u, reach);
    area->u = left + (area->turned ? area->width : 0);
    if (left < 0 || area->v < 0)
        return false;
    for (int32_t a = 0; a <= area->length; a++)
        for (int32_t b = 0; b <= area->width; b++)
            if (*area_point(area, a, b) != POINT_SEEN)
                return false;
    for (int32_t a = 0; a <= area->length; a++)
        for (int32_t b = 0; b <= area->width; b++)
            *area_point(area, a, b) |= POINT_TAKEN;
    tile->feature_room -= (uint32_t)vertices;
    return true;
}

/* A power law: one in four is over twice the least, one in sixteen over four times, and so on. */
static int32_t random_size(scan_tile *tile, int32_t least, int32_t most)
{
    return (int32_t)fmin(most, least / sqrt(rng_real(&tile->rng, 1e-6, 1)));
}

static void add_quad(scan_tile *tile, local_index a, local_index b, local_index c, local_index d,
                     uint32_t chart)
{
    scan_tile_add_face(tile, a, b, c, chart);
    scan_tile_add_face(tile, a, c, d, chart);
}

/* The points around a rectangle of squares, counter-clockwise from (0, 0), and a vertex for each. */
typedef struct ring {
    int32_t count;
    int32_t a[MOST_RING], b[MOST_RING];
    local_index vertices[MOST_RING];
} ring;

static void trace_ring(ring *ring, int32_t length, int32_t width)
{
    ring->count = 2 * (length + width);
    for (int32_t i = 0; i < length + width; i++) {
        ring->a[i] = i < length ? i : length;
        ring->b[i] = i - ring->a[i];
        ring->a[i + length + width] = length - ring->a[i];
        ring->b[i + length + width] = width - ring->b[i];
    }
}

/* Joins the ring to the `next` vertices, which then become its own. */
static void extend_ring(scan_tile *tile, ring *ring, const local_index *next)
{
    for (int32_t i = 0; i < ring->count; i++) {
        const int32_t after = (i + 1) % ring->count;
        add_quad(tile, ring->vertices[i], ring->vertices[after], next[after], next[i], tile->chart_count++);
    }
    for (int32_t i = 0; i < ring->count; i++)
        ring->vertices[i] = next[i];
}

/* Opens the first `length` squares of the area, and gives the ring around them. */
static void open_ground(const area *area, int32_t length, ring *ring)
{
    drop_squares(area, 0, length, NO_FIRST_FACE | NO_SECOND_FACE);
    trace_ring(ring, length, area->width);
    for (int32_t i = 0; i < ring->count; i++)
        ring->vertices[i] = area_add_foot(area, ring->a[i], ring->b[i]);
}

/* Of three or four edges. */
static bool add_pinhole(scan_tile *tile)
{
    area area = {.tile = tile, .length = 1, .width = 1};
    if (!claim_area(&area, 0, 0))
        return false;
    drop_squares(&area, 0, 1, rng_integer(&tile->rng, 0, 1) ? NO_FIRST_FACE : NO_FIRST_FACE | NO_SECOND_FACE);
    return true;
}

/* A frayed ellipse. */
static bool add_hole(scan_tile *tile)
{
    area area = {.tile = tile, .length = random_size(tile, 3, MOST_SIZE)};
    area.width = rng_integer(&tile->rng, area.length / 3 + 1, area.length);
    if (!claim_area(&area, 0, 0))
        return false;
    for (int32_t a = 1; a < area.length; a++)
        for (int32_t b = 1; b < area.width; b++) {
            const double x = 2.0 * a / area.length - 1, y = 2.0 * b / area.width - 1;
            if (x * x + y * y < rng_real(&tile->rng, 0.6, 1))
                *area_point(&area, a, b) = POINT_TAKEN;
        }
    return true;
}

/* A tube that arches from one opening in the ground to another: a handle in front, or a tunnel behind. */
static bool add_handle(scan_tile *tile)
{
    const int32_t size = random_size(tile, 1, MOST_SIZE / 3),
                  foot = rng_integer(&tile->rng, (size + 2) / 3, size);
    const int32_t gap = 2 * size - foot, segments = 2 * size + 1;
    area area = {.tile = tile, .length = 2 * foot + gap, .width = rng_integer(&tile->rng, 1, size)};
    const double middle = area.length / 2.0, side = rng_integer(&tile->rng, 0, 2) ? 1 : -1;
    if (!claim_area(&area, side * (ARCH_LIFT + middle), 2 * (foot + area.width) * (segments - 1)))
        return false;
    ring ring;
    open_ground(&area, foot, &ring);
    drop_squares(&area, foot + gap, area.length, NO_FIRST_FACE | NO_SECOND_FACE);
    local_index next[MOST_RING];
    for (int32_t segment = 1; segment < segments; segment++) {
        const double x = 2.0 * segment / segments - 1, y = 0.7 * (1 - x * x), norm = sqrt(x * x + y * y);
        for (int32_t i = 0; i < ring.count; i++) {
            const double radius = middle - ring.a[i] + rng_real(&tile->rng, -JITTER, JITTER);
            const double b = ring.b[i] + rng_real(&tile->rng, -JITTER, JITTER);
            next[i] =
                area_add_vertex(&area, middle + radius * x / norm, b, side * (ARCH_LIFT + radius * y / norm));
        }
        extend_ring(tile, &ring, next);
    }
    for (int32_t i = 0; i < ring.count; i++)
        next[i] = area_add_foot(&area, area.length - ring.a[i], ring.b[i]);
    extend_ring(tile, &ring, next);
    return true;
}

/* A thin sheet that stands on the ground, and is part of it. */
static bool add_fin(scan_tile *tile)
{
    area area = {.tile = tile, .length = random_size(tile, 5, MOST_SIZE), .width = 1};
    const int32_t height = rng_integer(&tile->rng, 2, area.length);
    if (!claim_area(&area, height, 2 * (area.length + 1) * height))
        return false;
    ring ring;
    open_ground(&area, area.length, &ring);
    local_index next[MOST_RING];
    for (int32_t level = 1; level <= height; level++) {
        const double middle = 0.5 + rng_real(&tile->rng, -JITTER, JITTER);
        for (int32_t i = 0; i < ring.count; i++)
            next[i] = area_add_vertex(&area, ring.a[i], middle + (ring.b[i] - 0.5) * SHEET_THICKNESS, level);
        extend_ring(tile, &ring, next);
    }
    const local_index *top = ring.vertices;
    for (int32_t i = 0; i < area.length; i++)
        add_quad(tile, top[i], top[i + 1], top[ring.count - 2 - i], top[ring.count - 1 - i],
                 tile->chart_count++);
    return true;
}

/* A component that floats over the ground, tilted and bent. With no thickness it is one open layer. */
typedef struct slab {
    area area;
    double thickness, lift, rise, bend;
    rng jitter; /* both layers get the same, so they stay parallel */
} slab;

/* Returns the first of its vertices, which run row by row. */
static local_index add_layer(const slab *slab, bool upper)
{
    const area *area = &slab->area;
    scan_tile *tile = area->tile;
    const local_index first = tile->mesh.vertex_count, row = (local_index)area->length + 1;
    rng jitter = slab->jitter;
    for (int32_t b = 0; b <= area->width; b++)
        for (int32_t a = 0; a <= area->length; a++) {
            const double along = a + rng_real(&jitter, -0.2, 0.2), across = b + rng_real(&jitter, -0.2, 0.2);
            const double x = (double)a / area->length, y = 2.0 * b / area->width - 1;
            const double height =
                slab->lift + slab->rise * x + slab->bend * y * y + rng_real(&jitter, 0, JITTER);
            area_add_vertex(area, along, across, height + upper * slab->thickness);
        }
    const uint32_t chart = tile->chart_count++;
    for (local_index start = first; start + row < tile->mesh.vertex_count; start += row)
        for (local_index at = start; at + 1 < start + row; at++)
            add_quad(tile, at, at + (upper ? 1 : row), at + row + 1, at + (upper ? row : 1), chart);
    return first;
}

static bool add_slab(scan_tile *tile, int32_t length, double thickness)
{
    slab slab = {.area = {.tile = tile, .length = length}, .thickness = thickness};
    const int32_t width = slab.area.width = rng_integer(&tile->rng, (length + 2) / 3, length);
    slab.lift = rng_real(&tile->rng, 0.4, 1.5);
    slab.rise = rng_real(&tile->rng, 0, 0.5 * length);
    slab.bend = rng_real(&tile->rng, 0, 0.15 * width);
    slab.jitter = rng_of(tile->rng.state, 0);
    if (!claim_area(&slab.area, slab.lift + slab.rise + slab.bend + thickness,
                    2 * (length + 1) * (width + 1)))
        return false;
    const local_index upper = add_layer(&slab, true);
    if (thickness == 0)
        return true;
    const local_index lower = add_layer(&slab, false);
    ring ring;
    trace_ring(&ring, length, width);
    local_index next[MOST_RING];
    for (int32_t i = 0; i < ring.count; i++) {
        const local_index offset = (local_index)(ring.b[i] * (length + 1) + ring.a[i]);
        ring.vertices[i] = lower + offset;
        next[i] = upper + offset;
    }
    extend_ring(tile, &ring, next);
    return true;
}

static bool add_sheet(scan_tile *tile)
{
    return add_slab(tile, random_size(tile, 7, MOST_SIZE), SHEET_THICKNESS);
}

static bool add_closed_component(scan_tile *tile)
{
    const int32_t length = random_size(tile, 1, 4);
    return add_slab(tile, length, rng_real(&tile->rng, 0.5, 1));
}

static bool add_open_component(scan_tile *tile)
{
    return add_slab(tile, random_size(tile, 1, 8), 0);
}

void scan_features_add(scan_tile *tile)
{
    /* About the rates in a real scan of a house. Large kinds go first, while there is room. */
    static const struct {
        bool (*add)(scan_tile *tile);
        double per_million_squares;
    } kinds[] = {{add_sheet, 100},
                 {add_fin, 100},
                 {add_hole, 850},
                 {add_handle, 4100},
                 {add_closed_component, 650},
                 {add_open_component, 550},
                 {add_pinhole, 1300}};
    const double millions = 1e-6 * tile->place.width * tile->place.height;
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        const int count = (int)(kinds[kind].per_million_squares * millions + rng_real(&tile->rng, 0, 1));
        for (int added = 0, tries = 0; added < count && tries < TRIES * count; tries++)
            added += kinds[kind].add(tile);
    }
}
