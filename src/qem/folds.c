#include "qem/folds.h"
#include "qem/triple.h"

/* Twice the area over the two spokes' squared lengths, all squared: 1/4 at best. Float cannot tell the
 * direction of a face below FLAT. */
static const float FLAT = 1e-13f, THIN = 1e-6f;

/* Cosines: a face may turn by 84 degrees; faces over 150 degrees apart are steep, and over 168 shut. */
static const float LEAST_TURN = 0.1f, STEEP = -0.87f, SHUT = -0.978f;

static float fullness(const patch *patch, quad centre, spoke face, triple normal)
{
    const triple next = triple_between(centre, patch->points[face.next]);
    const triple previous = triple_between(centre, patch->points[face.previous]);
    const float size = triple_dot(next, next) + triple_dot(previous, previous);
    return size > 0 ? triple_dot(normal, normal) / (size * size) : 0;
}

static bool faces_keep_shape(const patch *patch, local_index point, local_index other, quad place)
{
    const spoke *fan = fan_of(patch, point);
    for (uint32_t i = 0; i < fan_size(patch, point); i++) {
        const local_index next = current_point(patch, fan[i].next);
        const local_index previous = current_point(patch, fan[i].previous);
        if (next == previous || next == other || previous == other)
            continue;
        const triple before = spoke_normal(patch, patch->points[point], fan[i]);
        const triple after = spoke_normal(patch, place, fan[i]);
        const float was = fullness(patch, patch->points[point], fan[i], before);
        const float is = fullness(patch, place, fan[i], after);
        if (was > FLAT &&
            (is <= FLAT || is < fminf(THIN, was / 16) || triple_cosine(before, after) < LEAST_TURN))
            return false;
    }
    return true;
}

/* Past 170 degrees, where soundness counts a fold. An edge that is shut already must not get this far. */
static const float FOLDED = -0.9848f;

/* Counts of edges. */
typedef struct folds {
    int steep, shut, folded;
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
        const float cosine = triple_cosine(normal, spoke_normal(patch, patch->points[point], fan[i]));
        const float facing = previous == to ? cosine : -cosine;
        found->steep += facing < STEEP;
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
        if (!(point_name(patch, next) & point_name(patch, previous) & NAME_SHARP))
            continue;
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

bool moves_without_folding(patch *patch, edge edge, quad place)
{
    if (!faces_keep_shape(patch, edge.a, edge.b, place) ||
        (edge.b != edge.a && !faces_keep_shape(patch, edge.b, edge.a, place)))
        return false;
    const quad old_a = patch->points[edge.a], old_b = patch->points[edge.b];
    const uint8_t old_flags = patch->flags[edge.a];
    patch->points[edge.a] = patch->points[edge.b] = named(place, point_name(patch, edge.a));
    patch->partners[edge.a] = edge.b;
    patch->flags[edge.a] |= edge.b != edge.a ? POINT_USED : 0;
    const folds after = count_folds(patch, edge);
    patch->points[edge.a] = old_a;
    patch->points[edge.b] = old_b;
    patch->flags[edge.a] = old_flags;
    if (!after.steep)
        return true;
    const folds before = count_folds(patch, edge);
    return after.steep <= before.steep && after.shut <= before.shut && after.folded <= before.folded;
}
