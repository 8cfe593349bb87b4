/* Removing the components that collapses have brought down to their last faces. One goes at the cost of its
 * area and its distance from what stays. Faces that merely share a point are apart here. */
#include "measure/nearest.h"
#include "mesh/sort.h"
#include "qem/attributes.h"
#include "qem/collapse.h"
#include "qem/displacement.h"
#include "qem/float3.h"
#include "qem/vicinity.h"

/* A thin component can be stuck well above a tetrahedron, since it may not fold. A tangled one can be larger
 * still, and may go once nothing else can. Both sizes are chosen. */
enum { SMALL_COMPONENT_FACES = 16, TANGLED_COMPONENT_FACES = 256 };

typedef struct small_component {
    uint32_t first, count; /* in the pruner's list of faces */
    cost_level rank;       /* of the edge that led to it */
    bool is_waiting;
    component_cost cost;
    const nearest_hit *hits; /* PROBES for each face */
} small_component;

typedef struct pruner {
    patch *patch;
    const walk *walk;
    uint32_t *spoke_faces;
    uint32_t *owners; /* for each face, one more than its component's number, TOO_LARGE, or 0 */
    uint32_t *faces, face_count;
    small_component *components;
    uint32_t count;
    mesh rest;            /* what stays */
    uint32_t *rest_faces; /* under a guard, each of its faces' index in the mesh */
    nearest_index nearest;
} pruner;

#define TOO_LARGE UINT32_MAX

static local_index *corners_of(const pruner *pruner, uint32_t face)
{
    return pruner->patch->corners + 3 * (size_t)face;
}

/* An edge with too many faces for any collapse at its ends, as in a book. Each page counts as a component. */
static bool is_spine(const patch *patch, local_index from, local_index to)
{
    uint32_t faces = 0;
    for (uint32_t i = 0; i < fan_size(patch, from) && i < TANGLED_COMPONENT_FACES && faces < MAX_FAN / 2; i++)
        faces += spoke_holds(fan_of(patch, from)[i], to);
    return faces == MAX_FAN / 2;
}

/* Lists the faces on an edge that no component has yet. False if one belongs to a large component. */
static bool take_faces(pruner *pruner, local_index from, local_index to)
{
    const patch *patch = pruner->patch;
    if (fan_size(patch, to) < fan_size(patch, from))
        return take_faces(pruner, to, from);
    if ((patch->flags[from] | patch->flags[to]) & POINT_LOCKED)
        return false;
    if (is_spine(patch, from, to))
        return true;
    if (fan_size(patch, from) > TANGLED_COMPONENT_FACES)
        return false;
    for (uint32_t at = patch->fan_start[from]; at < patch->fan_start[from + 1]; at++) {
        const uint32_t face = pruner->spoke_faces[at];
        if (!spoke_holds(patch->spokes[at], to))
            continue;
        if (pruner->owners[face] == TOO_LARGE)
            return false;
        if (!pruner->owners[face]) {
            pruner->faces[pruner->face_count++] = face;
            pruner->owners[face] = pruner->count + 1;
        }
    }
    return true;
}

static void find_component(pruner *pruner, edge edge, cost_level rank)
{
    const uint32_t most_faces =
        pruner->walk->is_last_resort ? TANGLED_COMPONENT_FACES : SMALL_COMPONENT_FACES;
    const uint32_t first = pruner->face_count;
    bool small = take_faces(pruner, edge.a, edge.b);
    for (uint32_t at = first; small && at < pruner->face_count; at++) {
        const local_index *corners = corners_of(pruner, pruner->faces[at]);
        for (int side = 0; small && side < 3; side++)
            small = take_faces(pruner, corners[side], corners[(side + 1) % 3]) &&
                    pruner->face_count - first <= most_faces;
    }
    if (small && pruner->face_count > first) {
        /* Neighbours cannot both rely on the other's staying, so every second one waits for the next pass. */
        pruner->components[pruner->count] =
            (small_component){first, pruner->face_count - first, rank, pruner->count % 2, {0, 0}, NULL};
        pruner->count++;
    }
    while (!small && pruner->face_count > first)
        pruner->owners[pruner->faces[--pruner->face_count]] = TOO_LARGE;
}

/* About the component's first corner, with the radius in the fourth word. */
static float4 ball_around(const pruner *pruner, const small_component *component)
{
    const float4 *points = pruner->patch->points;
    float4 ball = float3_of(points[*corners_of(pruner, pruner->faces[component->first])]);
    float squared = 0;
    for (uint32_t i = 0; i < 3 * component->count; i++) {
        const local_index point = corners_of(pruner, pruner->faces[component->first + i / 3])[i % 3];
        squared = fmaxf(squared, float4_square(float3_between(ball, points[point])));
    }
    ball[3] = sqrtf(squared);
    return ball;
}

/* Most passes find only a few components. A guard searches from other points too. */
static uint32_t keep_what_is_near(const pruner *pruner, local_index *corners, uint32_t count)
{
    if (!count || pruner->walk->guard || pruner->count > 2 * MOST_BALLS)
        return count;
    float4 balls[MOST_BALLS];
    uint32_t ball_count = 0;
    for (const small_component *at = pruner->components; at < pruner->components + pruner->count; at++)
        if (!at->is_waiting)
            balls[ball_count++] = ball_around(pruner, at);
    return SIMD_PICK(keep_faces_near)(pruner->patch, corners, count, balls, ball_count);
}

static bool index_the_rest(pruner *pruner, arena *arena)
{
    const patch *patch = pruner->patch;
    local_index *corners = ARENA_NEW(arena, local_index, 3 * ((size_t)patch->face_count + SIMD_WIDTH));
    pruner->rest_faces = ARENA_NEW(arena, uint32_t, patch->face_count);
    if (!patch_as_mesh(patch, &pruner->rest, arena))
        return false;
    uint32_t count = 0;
    for (uint32_t face = 0; face < patch->face_count; face++) {
        const uint32_t owner = pruner->owners[face];
        memcpy(corners + 3 * (size_t)count, corners_of(pruner, face), sizeof(local_index[3]));
        pruner->rest_faces[count] = pruner->walk->guard ? patch->face_sources[face] : 0;
        count += !owner || owner == TOO_LARGE || pruner->components[owner - 1].is_waiting;
    }
    pruner->rest.corners = corners;
    pruner->rest.face_count = keep_what_is_near(pruner, corners, count);
    return count && nearest_build(&pruner->nearest, &pruner->rest, arena);
}

/* A face's corners and its centroid. */
enum { PROBES = 4 };

/* Finds the nearest face of the rest for the probes of each listed face that is not waiting. */
static void probe_components(pruner *pruner, arena *arena)
{
    double(*probes)[3] = arena_take_zeroed(arena, (size_t)PROBES * pruner->face_count, sizeof *probes);
    nearest_hit *hits = ARENA_NEW(arena, nearest_hit, (size_t)PROBES * pruner->face_count);
    if (arena_failed(arena))
        return;
    size_t count = 0;
    for (small_component *at = pruner->components; at < pruner->components + pruner->count; at++) {
        at->hits = hits + count;
        for (uint32_t i = at->first; i < at->first + at->count && !at->is_waiting; i++, count += PROBES)
            for (size_t corner = 0; corner < 3; corner++)
                for (int axis = 0; axis < 3; axis++) {
                    probes[count + corner][axis] =
                        pruner->patch->points[corners_of(pruner, pruner->faces[i])[corner]][axis];
                    probes[count + 3][axis] += probes[count + corner][axis] / 3;
                }
    }
    nearest_find(&pruner->nearest, probes[0], sizeof probes[0], count, hits);
}

static int16_t stored_level(cost_level level)
{
    return (int16_t)(clamp_level(level) + !level);
}

static local_index point_of(const pruner *pruner, const small_component *component)
{
    return *corners_of(pruner, pruner->faces[component->first]);
}

/* The farthest that a component's going moves the surface. The meshes of a scene lie apart here, whatever
 * they touch in the scene, so there a component costs no more than shrinking it to a point. */
static float reach_of(const pruner *pruner, const small_component *component)
{
    return pruner->patch->labels ? ball_around(pruner, component)[3] / 2 : INFINITY;
}

/* For two of its faces, which is what a collapse removes. */
static component_cost cost_of_component(const pruner *pruner, const small_component *component)
{
    const patch *patch = pruner->patch;
    const float reach = reach_of(pruner, component);
    float integral = 0, radius = 0, distance = 0;
    for (uint32_t i = component->first; i < component->first + component->count; i++) {
        const local_index *corners = corners_of(pruner, pruner->faces[i]);
        const float4 normal = spoke_normal(patch, patch->points[corners[0]], (spoke){corners[1], corners[2]});
        for (uint32_t probe = 0; probe < PROBES; probe++) {
            const float found =
                fminf(component->hits[PROBES * (size_t)(i - component->first) + probe].distance, reach);
            integral += float3_length(normal) / 2 * found / PROBES;
            distance = fmaxf(distance, found);
            radius = fmaxf(radius, point_radius(patch, corners[probe % 3]));
        }
    }
    const float share = 2 / (float)component->count;
    return (component_cost){
        stored_level(
            cost_to_level(patch, share * share * displacement_cost(integral, radius, distance, false))),
        stored_level(cost_to_level(patch, share * share * displacement_cost(integral, 0, 0, false)))};
}

/* The nearest point that stays inherits the radius, or a cloud of small components would go one by one for
 * nothing. Gives the placed faces that go. */
static uint64_t remove_component(pruner *pruner, const small_component *component)
{
    patch *patch = pruner->patch;
    const float reach = reach_of(pruner, component);
    bool alone = true;
    for (uint32_t i = component->first; i < component->first + component->count; i++) {
        local_index *corners = corners_of(pruner, pruner->faces[i]);
        for (uint32_t corner = 0; corner < 3; corner++) {
            const nearest_hit hit = component->hits[PROBES * (size_t)(i - component->first) + corner];
            for (size_t nearest = 0; nearest < 3; nearest++)
                if (hit.weights[nearest] >= 0.3f && hit.distance <= reach)
                    raise_radius(patch, pruner->rest.corners[3 * (size_t)hit.face + nearest],
                                 point_radius(patch, corners[corner]) + hit.distance);
            for (uint32_t at = patch->fan_start[corners[corner]];
                 alone && at < patch->fan_start[corners[corner] + 1]; at++)
                alone = pruner->owners[pruner->spoke_faces[at]] == pruner->owners[pruner->faces[i]];
        }
        corners[1] = corners[2] = corners[0];
    }
    patch->tally.components += alone;
    patch->has_unused_points = true;
    return count_removed_faces(patch, point_of(pruner, component), component->count);
}

static bool guard_allows_removal(const pruner *pruner, const small_component *component)
{
    local_index faces[TANGLED_COMPONENT_FACES];
    for (uint32_t i = 0; pruner->walk->guard && i < component->count; i++)
        faces[i] = pruner->patch->face_sources[pruner->faces[component->first + i]];
    return !pruner->walk->guard || guard_hand_over(pruner->walk->guard, faces, component->count,
                                                   &pruner->nearest, pruner->rest_faces);
}

static void defer_component(pruner *pruner, const small_component *component, component_cost cost)
{
    patch *patch = pruner->patch;
    for (uint32_t i = component->first; i < component->first + component->count; i++) {
        for (int corner = 0; corner < 3; corner++) {
            const local_index point = corners_of(pruner, pruner->faces[i])[corner];
            pruner->walk->penalties->components[patch->sources[point]] = cost;
            patch->flags[point] |= POINT_PENALISED;
            patch->has_penalties = true;
        }
    }
}

static void remove_cheapest(pruner *pruner, walk_counts *counts, arena *arena)
{
    const qem_options *options = pruner->walk->options;
    if (!index_the_rest(pruner, arena))
        return;
    probe_components(pruner, arena);
    keyed *order = ARENA_NEW(arena, keyed, 2 * (size_t)pruner->count);
    if (arena_failed(arena))
        return;
    uint32_t count = 0;
    for (uint32_t i = 0; i < pruner->count; i++) {
        small_component *component = &pruner->components[i];
        if (component->is_waiting)
            continue;
        component->cost = cost_of_component(pruner, component);
        order[count++] = (keyed){(uint64_t)component_level(pruner->walk->penalties, component->cost), i};
    }
    sort_keyed(order, order + count, count);
    for (uint32_t i = 0; i < count; i++) {
        const small_component *component = &pruner->components[order[i].value];
        const cost_level level = (cost_level)order[i].key;
        if (level > component->rank && level > pruner->walk->ceiling) {
            defer_component(pruner, component, component->cost);
            counts->deferred_topology = true;
        } else if (target_allows(pruner->patch, options, point_of(pruner, component),
                                 pruner->walk->may_undershoot ? 1 : component->count) &&
                   guard_allows_removal(pruner, component)) {
            const uint64_t removed = remove_component(pruner, component);
            if (options->removed)
                options->removed[level] += removed;
        } else {
            defer_component(pruner, component, (component_cost){NO_COST_LIMIT, NO_COST_LIMIT});
            counts->deferred_topology = true;
        }
    }
}

uint32_t prune_components(patch *patch, const candidates *candidates, const walk *walk, walk_counts *counts)
{
    arena *scratch = walk->scratch;
    const arena_mark mark = arena_save(scratch);
    pruner pruner = {patch, walk, .count = 0};
    for (const blocked_edge *at = walk->blocked; at < walk->blocked + counts->blocked; at++) {
        if (!at->is_sharp || at->edge.a == at->edge.b)
            continue;
        if (!pruner.owners) {
            pruner.spoke_faces = patch_spoke_faces(patch, scratch);
            pruner.owners = ARENA_ZEROED(scratch, uint32_t, patch->face_count);
            pruner.faces = ARENA_NEW(scratch, uint32_t, patch->face_count);
            pruner.components = ARENA_NEW(scratch, small_component, counts->blocked);
        }
        if (!arena_failed(scratch))
            find_component(&pruner, at->edge, candidates->levels[at->candidate]);
    }
    uint32_t waiting_faces = 0;
    walk->penalties->has_many_components |= are_many(pruner.face_count, patch->face_count);
    for (uint32_t i = 0; i < pruner.count; i++) {
        const small_component *at = &pruner.components[i];
        if (at->is_waiting) {
            defer_component(&pruner, at, (component_cost){stored_level(at->rank), stored_level(at->rank)});
            waiting_faces += at->count;
        }
    }
    if (pruner.count && !arena_failed(scratch))
        remove_cheapest(&pruner, counts, scratch);
    arena_restore(scratch, mark);
    return waiting_faces;
}
