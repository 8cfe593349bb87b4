/* After Guigue and Devillers, "Fast and robust triangle-triangle overlap test using orientation predicates",
 * 2003, with the cases of common corners added. */
#include "measure/contact.h"
#include "measure/predicates.h"

/* One of the two faces, and where its corners lie. */
typedef struct placed_face {
    const double (*corners)[3];
    bool is_shared[3];
    int sides[3];     /* of the other's plane */
    int above, below; /* counts of those */
} placed_face;

/* False if all corners but the shared ones lie on one side. */
static bool reaches_plane(placed_face *face, const placed_face *other, int shared)
{
    for (int i = 0; i < 3; i++) {
        face->sides[i] = face->is_shared[i] ? 0
                                            : orient3d(other->corners[0], other->corners[1],
                                                       other->corners[2], face->corners[i]);
        face->above += face->sides[i] > 0;
        face->below += face->sides[i] < 0;
    }
    return shared == 3 || (face->above + shared < 3 && face->below + shared < 3);
}

static int turn_of(const placed_face *face, int axis)
{
    return orient2d(face->corners[0], face->corners[1], face->corners[2], axis);
}

/* Whether an edge of `face` has all of the other outside, but for its own ends. */
static bool has_parting_edge(const placed_face *face, const placed_face *other, int axis)
{
    const int turn = turn_of(face, axis);
    for (int i = 0; i < 3; i++) {
        const double *from = face->corners[i], *to = face->corners[(i + 1) % 3];
        bool parts = true;
        for (int k = 0; k < 3 && parts; k++)
            parts = same_position(other->corners[k], from) || same_position(other->corners[k], to) ||
                    turn * orient2d(from, to, other->corners[k], axis) < 0;
        if (parts)
            return true;
    }
    return false;
}

/* Whether an edge of the other leaves their one common corner within the angle that `face` has there. */
static bool angle_holds_edge(const placed_face *face, const placed_face *other, int axis)
{
    const int turn = turn_of(face, axis), at = face->is_shared[0] ? 0 : face->is_shared[1] ? 1 : 2;
    const double *apex = face->corners[at];
    for (int k = 0; k < 3; k++)
        if (!other->is_shared[k] &&
            turn * orient2d(apex, face->corners[(at + 1) % 3], other->corners[k], axis) >= 0 &&
            turn * orient2d(apex, face->corners[(at + 2) % 3], other->corners[k], axis) <= 0)
            return true;
    return false;
}

/* Also for faces of which one has no area, since every point lies in a plane of that. */
static bool meet_in_plane(const placed_face *a, const placed_face *b, int shared)
{
    for (int axis = 0; axis < 3; axis++) {
        if (!turn_of(a, axis) || !turn_of(b, axis))
            continue;
        return shared == 1 ? angle_holds_edge(a, b, axis) || angle_holds_edge(b, a, axis)
                           : !has_parting_edge(a, b, axis) && !has_parting_edge(b, a, axis);
    }
    return false;
}

/* The corner whose two edges reach the other's plane, and the side that it is further to than the rest. */
static int lone_corner(const placed_face *face, int *side)
{
    *side = face->above == 1 || face->below == 2 ? 1 : -1;
    int lone = 0;
    for (int i = 1; i < 3; i++)
        lone = *side * face->sides[i] > *side * face->sides[lone] ? i : lone;
    return lone;
}

/* Each face covers an interval of the line in which their planes meet. Gives 1 if those overlap, 0 if one
 * ends where the other begins, and -1 if they lie apart. */
static int overlap_on_line(const placed_face *a, const placed_face *b)
{
    int side_a, side_b;
    const int lone_a = lone_corner(a, &side_a), lone_b = lone_corner(b, &side_b);
    const double *apex_a = a->corners[lone_a], *apex_b = b->corners[lone_b];
    const int first = -orient3d(apex_a, a->corners[(lone_a + 3 + side_b) % 3], apex_b,
                                b->corners[(lone_b + 3 + side_a) % 3]);
    const int second = orient3d(apex_a, a->corners[(lone_a + 3 - side_b) % 3], apex_b,
                                b->corners[(lone_b + 3 - side_a) % 3]);
    return first < second ? first : second;
}

contact contact_of(const exact_face *first, const exact_face *second)
{
    placed_face a = {.corners = first->corners}, b = {.corners = second->corners};
    int shared = 0;
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++)
            if (same_position(a.corners[i], b.corners[k])) {
                if (a.is_shared[i] || b.is_shared[k]) /* two corners of one face coincide */
                    return CONTACT_NONE;
                a.is_shared[i] = b.is_shared[k] = true;
                shared++;
            }
    if (!reaches_plane(&b, &a, shared) || !reaches_plane(&a, &b, shared))
        return CONTACT_NONE;
    if (!(a.above + a.below) || !(b.above + b.below))
        return meet_in_plane(&a, &b, shared) ? CONTACT_TOUCHES : CONTACT_NONE;
    const int overlap = overlap_on_line(&a, &b);
    if (overlap < 0 || (overlap == 0 && shared))
        return CONTACT_NONE;
    return overlap > 0 && a.above && a.below && b.above && b.below ? CONTACT_PASSES : CONTACT_TOUCHES;
}
