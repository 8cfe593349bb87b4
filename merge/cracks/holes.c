#include "merge/cracks/holes.h"
#include "measure/geometry.h"

enum { SMALL_HOLE_SIDES = 24, NEAR_SIDES = 64, NEAR_POINTS = 128 };

/* The open side that leaves the point where the arriving side's own fan of faces ends. */
static uint32_t end_of_fan(const rim *rim, uint32_t arriving)
{
    uint32_t side = (uint32_t)side_end(arriving);
    for (int turn = 0; turn < MOST_WEDGES; turn++) {
        const uint32_t back = rim_find_side(rim, corner_point(rim, side_end(side)), corner_point(rim, side));
        if (back == NO_INDEX)
            break;
        side = (uint32_t)side_end(back);
    }
    return side;
}

bool hole_continues(const rim *rim, const open_sides *sides, uint32_t arriving, uint32_t leaving)
{
    return sides->leaving_count == 1 || end_of_fan(rim, arriving) != leaving;
}

/* Follows the hole for at most `steps` sides. */
static bool hole_leads_to(const rim *rim, uint32_t side, uint32_t goal, int steps)
{
    for (open_sides sides; steps-- > 0 && rim_open_sides(rim, corner_point(rim, side_end(side)), &sides);) {
        uint32_t out = 0;
        while (out < sides.leaving_count && !hole_continues(rim, &sides, side, sides.leaving[out]))
            out++;
        if (out == sides.leaving_count)
            return false;
        side = sides.leaving[out];
        if (side == goal)
            return true;
    }
    return false;
}

bool hole_is_small(const rim *rim, uint32_t side)
{
    return hole_leads_to(rim, side, side, SMALL_HOLE_SIDES);
}

/* Searches breadth first, and goes on only from points within `radius` of the start. */
static bool surface_leads_to(const rim *rim, local_index start, local_index goal, double radius)
{
    local_index seen[NEAR_POINTS] = {start};
    for (uint32_t next = 0, count = 1; next < count; next++) {
        if (distance3(rim->places[seen[next]], rim->places[start]) > radius)
            continue;
        uint32_t corners[MOST_WEDGES];
        for (uint32_t i = 2 * rim_corners(rim, seen[next], corners); i-- > 0;) {
            const local_index point =
                corner_point(rim, i % 2 ? side_end(corners[i / 2]) : side_before(corners[i / 2]));
            if (point == goal)
                return true;
            if (count < NEAR_POINTS && !is_among(seen, count, point))
                seen[count++] = point;
        }
    }
    return false;
}

bool would_make_handle(const rim *rim, uint32_t side, uint32_t across)
{
    const local_index start = corner_point(rim, side), goal = corner_point(rim, across);
    const double radius = 2 * (rim->reach + distance3(rim->places[start], rim->places[goal]));
    return surface_leads_to(rim, start, goal, radius) && !hole_leads_to(rim, side, across, NEAR_SIDES) &&
           !hole_leads_to(rim, across, side, NEAR_SIDES);
}
