#include "qem/folds.h"
#include "qem/triple.h"

/* Twice the area over the two spokes' squared lengths, all squared: 1/4 at best. Float cannot tell the
 * direction of a face below FLAT. */
static const float FLAT = 1e-13f, THIN = 1e-6f;

/* Cosines: a face may turn by 84 degrees; faces over 150 degrees apart are steep, and over 168 shut. */
static const float LEAST_TURN = 0.1f, STEEP = -0.87f, SHUT = -0.978f;

bool is_shut(float cosine)
{
    return cosine < SHUT;
}

bool is_steep(float cosine)
{
    return cosine < STEEP;
}

/* The sum of the two spokes' squared lengths. */
static float face_size(const patch *patch, quad centre, spoke face)
{
    const triple next = triple_between(centre, patch->points[face.next]);
    const triple previous = triple_between(centre, patch->points[face.previous]);
    return triple_dot(next, next) + triple_dot(previous, previous);
}

static float fullness(triple normal, float size)
{
    return size > 0 ? triple_dot(normal, normal) / (size * size) : 0;
}

static bool keeps_facing(const patch *patch, triple before, triple after, float size)
{
    const quad was = patch->facing * (quad){before.x, before.y, before.z};
    const quad is = patch->facing * (quad){after.x, after.y, after.z};
    for (int axis = 0; axis < 3; axis++)
        if (is[axis] < was[axis] && is[axis] < FACING_MARGIN * size)
            return false;
    return true;
}

bool is_fair_face(const patch *patch, quad centre, spoke face)
{
    const triple normal = spoke_normal(patch, centre, face);
    const float size = face_size(patch, centre, face);
    return fullness(normal, size) > 100 * THIN &&
           keeps_facing(patch, triple_scale(triple_of(patch->facing), size), normal, size);
}

/* What it costs to turn a face over or fold it: about as much as moving it by a third of its length.
 * A hundredth of that changes the mean error of scans by under 1%; refusing instead doubled a folded sheet's.
 */
static float turning_cost(triple normal, float size)
{
    return 0.1f * triple_dot(normal, normal) * size;
}

static float cost_of_faces(const patch *patch, local_index point, local_index other, quad place)
{
    const spoke *fan = fan_of(patch, point);
    const triple axis = triple_of(patch->quadrics[point].normal + patch->quadrics[other].normal);
    float cost = 0;
    for (uint32_t i = 0; i < fan_size(patch, point); i++) {
        const local_index next = current_point(patch, fan[i].next);
        const local_index previous = current_point(patch, fan[i].previous);
        if (next == previous || next == other || previous == other)
            continue;
        const triple before = spoke_normal(patch, patch->points[point], fan[i]);
        const triple after = spoke_normal(patch, place, fan[i]);
        const float size = face_size(patch, place, fan[i]), is = fullness(after, size);
        const float was = fullness(before, face_size(patch, patch->points[point], fan[i]));
        if (!keeps_facing(patch, before, after, size) ||
            (was > FLAT && (is <= FLAT || is < fminf(THIN, was / 16))))
            return INFINITY;
        const float turn = was > FLAT ? triple_cosine(before, after) : 1;
        /* Beyond an edge between locks lies a face of another cluster, which this one must not fold against.
         */
        if (patch->flags[next] & patch->flags[previous] & POINT_LOCKED && turn < 0.95f &&
            triple_cosine(after, axis) < 0.5f)
            return INFINITY;
        if (turn < LEAST_TURN)
            cost += turning_cost(after, size);
    }
    return cost;
}

/* Past 170 degrees, where soundness counts a fold. An edge that is shut already must not get this far. */
static const float FOLDED = -0.9848f;

/* Of the cost of turning a face over. Knife edges are steep by right. */
static const float STEEP_SHARE = 0.1f;

/* Counts of edges. */
typedef struct folds {
    int steep, shut, folded;
    float steep_cost;
} folds;

/* Looks in one fan for the other faces on the edge from `point` to `to`, which a face with `normal` and third
 * corner `apex` runs along. */
static void search_fan(const patch *patch, local_index point, local_index to, local_index apex, triple normal,
                       folds *found)
{
    const spoke *fan = fan_of(patch, point);
    const local_index self = current_point(patch, point);
    for (uint32_t i = 0, count = fan_size(patch, point); i < count && count <= MAX_FAN; i++) {
        const local_index next = current_point(patch, fan[i].next);
        const local_index previous = current_point(patch, fan[i].previous);
        const local_index third = previous == to ? next : previous;
        if ((next != to && previous != to) || third == apex || third == to || third == self)
            continue;
        const triple other = spoke_normal(patch, patch->points[point], fan[i]);
        const float cosine = triple_cosine(normal, other);
        const float facing = previous == to ? cosine : -cosine;
        if (!(facing < STEEP))
            continue;
        const triple smaller = triple_dot(other, other) < triple_dot(normal, normal) ? other : normal;
        found->steep++;
        found->steep_cost +=
            STEEP_SHARE * turning_cost(smaller, face_size(patch, patch->points[point], fan[i]));
        found->shut += facing < SHUT;
        found->folded += facing < FOLDED;
    }
}

static void count_on_edge(const patch *patch, local_index from, local_index to, local_index apex,
                          triple normal, folds *found)
{
    search_fan(patch, from, to, apex, normal, found);
    if (patch->flags[from] & POINT_USED)
        search_fan(patch, patch->partners[from], to, apex, normal, found);
}

/* Each spoke, and each rim edge unless the face holds `done`, whose fan was counted already. */
static void count_around(const patch *patch, local_index point, local_index done, folds *found)
{
    const spoke *fan = fan_of(patch, point);
    const local_index self = current_point(patch, point);
    for (uint32_t i = 0; i < fan_size(patch, point); i++) {
        const local_index next = current_point(patch, fan[i].next);
        const local_index previous = current_point(patch, fan[i].previous);
        if (next == previous || next == self || previous == self)
            continue;
        const triple normal = spoke_normal(patch, patch->points[point], fan[i]);
        if (next != done)
            count_on_edge(patch, self, next, previous, normal, found);
        if (next != done && previous != done && current_point(patch, done) != next)
            count_on_edge(patch, next, previous, self, normal, found);
    }
}

static folds count_folds(const patch *patch, edge edge)
{
    folds found = {0};
    count_around(patch, edge.a, edge.a, &found);
    if (edge.b != edge.a)
        count_around(patch, edge.b, edge.a, &found);
    return found;
}

float folding_cost(patch *patch, edge edge, quad place)
{
    const float cost = cost_of_faces(patch, edge.a, edge.b, place) +
                       (edge.b != edge.a ? cost_of_faces(patch, edge.b, edge.a, place) : 0);
    if (!(cost < INFINITY))
        return INFINITY;
    const quad old_a = patch->points[edge.a], old_b = patch->points[edge.b];
    const point_flags old_flags = patch->flags[edge.a];
    patch->points[edge.a] = patch->points[edge.b] = named(place, point_name(patch, edge.a));
    patch->partners[edge.a] = edge.b;
    patch->flags[edge.a] |= edge.b != edge.a ? POINT_USED : 0;
    const folds after = count_folds(patch, edge);
    patch->points[edge.a] = old_a;
    patch->points[edge.b] = old_b;
    patch->flags[edge.a] = old_flags;
    if (!after.steep)
        return cost;
    const folds before = count_folds(patch, edge);
    if (after.shut > before.shut || after.folded > before.folded)
        return INFINITY;
    return after.steep > before.steep ? cost + after.steep_cost : cost;
}
