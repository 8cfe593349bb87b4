#include "load/generate/lattice.h"
#include <math.h>

/* Side s is at right angles to axis (s + 2) % 3, at its far end for s < 3 and at 0 otherwise. Its own
 * coordinates (u, v) are chosen so that its squares turn counter-clockwise seen from outside. */
enum { SIDES = 6, FIT_REACH = 100 };

typedef struct frame {
    int u, v, normal; /* axes */
    bool far;
} frame;

static frame frame_of(int side)
{
    const int first = side % 3, second = (side + 1) % 3;
    return (frame){side < 3 ? first : second, side < 3 ? second : first, (side + 2) % 3, side < 3};
}

static uint64_t tiles_along(int32_t squares)
{
    return (uint64_t)(squares + TILE_SIDE - 1) / TILE_SIDE;
}

static uint64_t squares_on(const lattice *lattice, int side)
{
    return (uint64_t)lattice->size[side % 3] * (uint64_t)lattice->size[(side + 1) % 3];
}

static uint64_t tiles_on(const lattice *lattice, int side)
{
    return tiles_along(lattice->size[side % 3]) * tiles_along(lattice->size[(side + 1) % 3]);
}

static lattice lattice_of(bool closed, double x, double y, double z)
{
    lattice result = {closed, {(int32_t)x, (int32_t)y, (int32_t)z}, 0, 0, 0};
    for (int side = 0; side < (closed ? SIDES : 1); side++) {
        result.face_count += 2 * squares_on(&result, side);
        result.tile_count += tiles_on(&result, side);
    }
    result.vertex_count = result.face_count / 2 + (closed ? 2 : (uint64_t)(x + y) + 1);
    return result;
}

lattice lattice_fit(bool closed, uint64_t triangles)
{
    const double wanted = (double)triangles, even = fmax(1, round(sqrt(wanted / (closed ? 12 : 2))));
    const int reach = (int)fmin(even / 8, FIT_REACH);
    lattice best = lattice_of(closed, even, even, closed ? even : 0);
    for (int step = -reach; step <= reach; step++)
        for (int other = -reach; other <= (closed ? reach : -reach); other++) {
            const double x = even + step, y = closed ? even + other : fmax(1, round(wanted / 2 / x));
            const double z = closed ? fmax(1, round((wanted / 4 - x * y) / (x + y))) : 0;
            const lattice next = lattice_of(closed, x, y, z);
            if (fabs((double)next.face_count - wanted) < fabs((double)best.face_count - wanted))
                best = next;
        }
    return best;
}

static int32_t tile_extent(int32_t start, int32_t squares)
{
    return squares - start < TILE_SIDE ? squares - start : TILE_SIDE;
}

static uint64_t square_number(const lattice *lattice, int side, int32_t u, int32_t v)
{
    const frame frame = frame_of(side);
    const int64_t width = lattice->size[frame.u];
    const int32_t left = u - u % TILE_SIDE, bottom = v - v % TILE_SIDE;
    uint64_t number = (uint64_t)(bottom * width + left * tile_extent(bottom, lattice->size[frame.v]) +
                                 (v - bottom) * tile_extent(left, lattice->size[frame.u]) + u - left);
    while (side--)
        number += squares_on(lattice, side);
    return number;
}

tile lattice_tile(const lattice *lattice, uint64_t index)
{
    int side = 0;
    while (index >= tiles_on(lattice, side))
        index -= tiles_on(lattice, side++);
    const int32_t width = lattice->size[frame_of(side).u], height = lattice->size[frame_of(side).v];
    const int32_t left = (int32_t)(index % tiles_along(width)) * TILE_SIDE;
    const int32_t bottom = (int32_t)(index / tiles_along(width)) * TILE_SIDE;
    const uint64_t first_face = 2 * square_number(lattice, side, left, bottom);
    return (tile){side, left, bottom, tile_extent(left, width), tile_extent(bottom, height), first_face};
}

/* Each square owns its upper left corner, which gets its number. On a box that covers every point once,
 * except two opposite corners; on a sheet, all but the bottom and right edges. Those come last. */
static bool has_square(const lattice *lattice, frame frame, const int32_t place[3])
{
    return place[frame.normal] == (frame.far ? lattice->size[frame.normal] : 0) &&
           place[frame.u] < lattice->size[frame.u] && place[frame.v] > 0;
}

static uint64_t vertex_number(const lattice *lattice, int likely_side, const int32_t place[3])
{
    for (int turn = 0; turn < (lattice->closed ? SIDES : 1); turn++) {
        const int side = (likely_side + turn) % SIDES;
        const frame frame = frame_of(side);
        if (has_square(lattice, frame, place))
            return square_number(lattice, side, place[frame.u], place[frame.v] - 1);
    }
    return lattice->face_count / 2 + (uint64_t)(lattice->closed ? place[0] > 0 : place[0] + place[1]);
}

uint64_t lattice_point(const lattice *lattice, const tile *tile, int32_t u, int32_t v, int32_t place[3])
{
    const frame frame = frame_of(tile->side);
    place[frame.u] = tile->left + u;
    place[frame.v] = tile->bottom + v;
    place[frame.normal] = frame.far ? lattice->size[frame.normal] : 0;
    if (u < tile->width && v > 0)
        return tile->first_face / 2 + (uint64_t)((v - 1) * tile->width + u);
    return vertex_number(lattice, tile->side, place);
}

bool lattice_owns(const lattice *lattice, const tile *tile, int32_t u, int32_t v)
{
    if (u < tile->width && v > 0)
        return true;
    int32_t place[3];
    if (lattice_point(lattice, tile, u, v, place) < lattice->face_count / 2)
        return false;
    if (lattice->closed)
        return tile->side % 3 == 0;
    return (u < tile->width || place[0] == lattice->size[0]) && (v > 0 || place[1] == 0);
}
