#include "simplify/cracks/holes.h"
#include "measure/geometry.h"

enum { SMALL_HOLE_SIDES = 24, NEAR_SIDES = 64, NEAR_POINTS = 128 };

/* The open side that leaves the point where the arriving side's own fan of faces ends. */
static uint32_t end_of_fan(const boundary *boundary, uint32_t arriving)
{
    uint32_t side = (uint32_t)side_end(arriving);
    for (int turn = 0; turn < MOST_SECTORS; turn++) {
        const uint32_t back = boundary_find_side(boundary, corner_point(boundary, side_end(side)),
                                                 corner_point(boundary, side));
        if (back == NO_INDEX)
            break;
        side = (uint32_t)side_end(back);
    }
    return side;
}

bool hole_continues(const boundary *boundary, const open_sides *sides, uint32_t arriving, uint32_t leaving)
{
    return sides->leaving_count == 1 || end_of_fan(boundary, arriving) != leaving;
}

/* Follows the hole for at most `steps` sides. */
static bool hole_leads_to(const boundary *boundary, uint32_t side, uint32_t goal, int steps)
{
    for (open_sides sides;
         steps-- > 0 && boundary_open_sides(boundary, corner_point(boundary, side_end(side)), &sides);) {
        uint32_t out = 0;
        while (out < sides.leaving_count && !hole_continues(boundary, &sides, side, sides.leaving[out]))
            out++;
        if (out == sides.leaving_count)
            return false;
        side = sides.leaving[out];
        if (side == goal)
            return true;
    }
    return false;
}

bool hole_is_small(const boundary *boundary, uint32_t side)
{
    return hole_leads_to(boundary, side, side, SMALL_HOLE_SIDES);
}

/* Searches breadth first, and goes on only from points within `radius` of the start. */
static bool surface_leads_to(const boundary *boundary, local_index start, local_index goal, double radius)
{
    local_index seen[NEAR_POINTS] = {start};
    for (uint32_t next = 0, count = 1; next < count; next++) {
        if (distance3(boundary->places[seen[next]], boundary->places[start]) > radius)
            continue;
        uint32_t corners[MOST_SECTORS];
        for (uint32_t i = 2 * boundary_corners(boundary, seen[next], corners); i-- > 0;) {
            const local_index point =
                corner_point(boundary, i % 2 ? side_end(corners[i / 2]) : side_before(corners[i / 2]));
            if (point == goal)
                return true;
            if (count < NEAR_POINTS && !is_among(seen, count, point))
                seen[count++] = point;
        }
    }
    return false;
}

bool would_make_handle(const boundary *boundary, uint32_t side, uint32_t across)
{
    const local_index start = corner_point(boundary, side), goal = corner_point(boundary, across);
    const double radius = 2 * (boundary->reach + distance3(boundary->places[start], boundary->places[goal]));
    return surface_leads_to(boundary, start, goal, radius) &&
           !hole_leads_to(boundary, side, across, NEAR_SIDES) &&
           !hole_leads_to(boundary, across, side, NEAR_SIDES);
}
