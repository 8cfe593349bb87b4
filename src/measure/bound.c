/* Branch and bound over subtriangles of faces; subtriangles.h gives the argument. The goal follows the
 * largest real distance met so far, so only the subtriangles near the maximum are looked at closely. */
#include "measure/bound.h"
#include "measure/overlay.h"
#include "measure/subtriangles.h"
#include "mesh/adjacency.h"
#include <string.h>

/* Both are chosen, and bound.h promises them: how far the bound may exceed the real distance, and the share
 * of the limit from which a face is excluded without more cutting. */
#define TOLERANCE 1.1f
#define NEAR_LIMIT 0.97f
/* Of the goal: a face this near to a subtriangle's centre serves as well as the nearest. */
#define CENTRE_SHARE 0.25f

/* Work is counted in steps of one subtriangle. Each time that it runs out the goal doubles, and a little more
 * is granted; the goal reaches the meshes' size, which ends everything, in twenty doublings. The amounts are
 * chosen, and large enough to bound crossed slivers tightly. */
enum { WORK_PER_FACE = 1500, WORK_AT_LEAST = 1 << 22, WORK_PER_SEARCH = 20, GRANTS_PER_BUDGET = 8 };
enum { MAX_CUTS = 200, STACK_RESERVE = 4 * SUBTRIANGLE_BATCH, SEARCH_BATCH = 1024 };

typedef struct bounder {
    subtriangle_walk *walk;
    bool *excluded; /* of the source's faces */
    uint32_t excluded_count;
    int64_t work_left, grant;
    float least_goal; /* to which a lack of work has raised it */
    __typeof__(&nearest_search_until_portable) search;
    uint32_t hint; /* in the target's tree */
} bounder;

static void raise_goal(subtriangle_walk *walk, float goal)
{
    goal = goal < walk->limit ? goal : walk->limit;
    walk->goal = goal > walk->goal ? goal : walk->goal;
}

static bool prepare_surface(bound_surface *surface, const mesh *mesh, const float_space *space, arena *arena)
{
    edge_rings rings;
    if (!nearest_build_in(&surface->index, mesh, space, arena) || !edge_rings_build(&rings, mesh, arena))
        return false;
    surface->beyond = rings.next;
    for (size_t side = 0; side < 3 * (size_t)mesh->face_count; side++)
        rings.next[side] /= 3;
    surface->flats = ARENA_NEW(arena, float, 16 * ((size_t)mesh->face_count + NODE_WIDTH));
    surface->nearest = ARENA_ZEROED(arena, local_index, mesh->vertex_count);
    if (arena_failed(arena))
        return false;
    SIMD_PICK(bound_lay_flat)(surface);
    return true;
}

/* Gives subtriangles a face to start from, and the goal a first value, which it returns. The order of the
 * source's leaves keeps successive points close, and passes over vertices that no face uses. */
static float measure_vertices(const bound_surface *source, const bound_surface *target, bool *seen)
{
    const nearest_index *index = &source->index;
    float farthest_squared = 0;
    for (size_t slot = 0; slot < index->face_count;) {
        local_index vertices[SEARCH_BATCH] = {0}, faces[SEARCH_BATCH];
        nearest_search searches[SEARCH_BATCH];
        size_t count = 0;
        for (; slot < index->face_count && count < SEARCH_BATCH; slot++) {
            const local_index v = vertices[count] = index->corners[3 * (size_t)index->faces[slot]];
            const float *point = &index->points[4 * (size_t)v];
            searches[count] = (nearest_search){{point[0], point[1], point[2]}, INFINITY};
            count += !seen[v];
            seen[v] = true;
        }
        SIMD_PICK(nearest_search_tree)(&target->index, searches, count, faces);
        for (size_t i = 0; i < count; i++) {
            source->nearest[vertices[i]] = faces[i];
            farthest_squared =
                searches[i].squared > farthest_squared ? searches[i].squared : farthest_squared;
        }
    }
    return TOLERANCE * sqrtf(farthest_squared);
}

static float distance_squared(const float a[3], const float b[3])
{
    const float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return x * x + y * y + z * z;
}

static void push_subtriangle(subtriangle_stack *stack, const subtriangle *subtriangle)
{
    uint32_t words[SUBTRIANGLE_WORDS];
    memcpy(words, subtriangle, sizeof words);
    for (size_t word = 0; word < SUBTRIANGLE_WORDS; word++)
        stack->rows[word][stack->count] = words[word];
    stack->count++;
}

static void push_halves(subtriangle_stack *stack, const subtriangle *whole, local_index target)
{
    size_t from = 0;
    float longest = 0;
    for (size_t i = 0; i < 3; i++) {
        const float squared = distance_squared(whole->corners[i], whole->corners[side_end(i)]);
        from = squared > longest ? i : from;
        longest = squared > longest ? squared : longest;
    }
    const size_t ends[2] = {from, side_end(from)};
    for (size_t i = 0; i < 2; i++) {
        subtriangle half = *whole;
        half.target = target;
        half.age = (whole->age / AGE_CUT + 1) * AGE_CUT;
        for (size_t axis = 0; axis < 3; axis++)
            half.corners[ends[i]][axis] = (whole->corners[ends[0]][axis] + whole->corners[ends[1]][axis]) / 2;
        push_subtriangle(stack, &half);
    }
}

/* The tree measures a stuck subtriangle's centre and farthest corner. That may raise the goal or exclude its
 * face; otherwise its halves start again from the face nearest to its centre. */
static void resolve_stuck(bounder *bounder, const subtriangle *stuck)
{
    subtriangle_walk *walk = bounder->walk;
    if (bounder->excluded[stuck->source])
        return;
    nearest_search searches[2] = {{.squared = INFINITY}, {.squared = INFINITY}};
    for (size_t axis = 0; axis < 3; axis++) {
        searches[0].point[axis] =
            (stuck->corners[0][axis] + stuck->corners[1][axis] + stuck->corners[2][axis]) / 3;
        searches[1].point[axis] = stuck->corners[0][axis];
    }
    /* The corner matters only if it raises the goal, or comes near the limit. */
    const float enough[2] = {CENTRE_SHARE * walk->goal, fminf(walk->goal / TOLERANCE, walk->limit / 2)};
    local_index faces[2];
    for (size_t i = 0; i < 2; i++)
        faces[i] = bounder->search(&walk->target->index, &searches[i], enough[i] * enough[i], &bounder->hint);
    bounder->work_left -= 2 * (int64_t)WORK_PER_SEARCH;

    float radius_squared = 0;
    for (size_t i = 0; i < 3; i++)
        radius_squared = fmaxf(radius_squared, distance_squared(searches[0].point, stuck->corners[i]));
    const uint32_t cuts = stuck->age / AGE_CUT;
    const float rounding = ROUNDING + ROUNDING_PER_CUT * (float)cuts;
    const float met = sqrtf(fmaxf(searches[0].squared, searches[1].squared));
    const float covered = sqrtf(searches[0].squared) + sqrtf(radius_squared);
    const bool last_chance =
        cuts >= MAX_CUTS || bounder->work_left < 0 || walk->stack.count > SUBTRIANGLE_ROOM - STACK_RESERVE;
    raise_goal(walk, TOLERANCE * met);
    const float limit = limit_between(walk, stuck->source, faces[0]);
    if (covered + rounding <= limit && (covered <= walk->goal || last_chance)) {
        walk->bound = fmaxf(walk->bound, covered + rounding);
        if (walk->errors)
            note_face_error(walk, stuck->source, faces[0], covered + rounding);
    } else if (last_chance || sqrtf(searches[0].squared) + rounding > NEAR_LIMIT * limit ||
               met + rounding > NEAR_LIMIT * (walk->from_second ? walk->limit : limit)) {
        bounder->excluded[stuck->source] = true;
        bounder->excluded_count++;
    } else {
        push_halves(&walk->stack, stuck, faces[0]);
    }
}

/* When the stack is nearly full or no work is left, subtriangles are taken one at a time and not cut again.
 */
static void resolve_top(bounder *bounder)
{
    subtriangle_stack *stack = &bounder->walk->stack;
    uint32_t words[SUBTRIANGLE_WORDS];
    stack->count--;
    for (size_t word = 0; word < SUBTRIANGLE_WORDS; word++)
        words[word] = stack->rows[word][stack->count];
    subtriangle top;
    memcpy(&top, words, sizeof top);
    top.age = MAX_CUTS * AGE_CUT > top.age ? MAX_CUTS * AGE_CUT : top.age;
    resolve_stuck(bounder, &top);
}

static void bound_faces(bounder *bounder, uint32_t first, uint32_t end)
{
    subtriangle_walk *walk = bounder->walk;
    __auto_type seed = SIMD_PICK(bound_seed);
    __auto_type step = SIMD_PICK(bound_step);
    for (uint32_t face = first; face < end || walk->stack.count;) {
        if (walk->stack.count < SUBTRIANGLE_BATCH && face < end) {
            const uint32_t count = end - face < SUBTRIANGLE_BATCH ? end - face : SUBTRIANGLE_BATCH;
            seed(walk, face, count);
            face += count;
        }
        if (bounder->work_left < bounder->grant && walk->goal < walk->limit) {
            bounder->least_goal = 2 * walk->goal;
            raise_goal(walk, bounder->least_goal);
            bounder->work_left += bounder->grant;
        }
        if (bounder->work_left < 0 || walk->stack.count > SUBTRIANGLE_ROOM - STACK_RESERVE) {
            resolve_top(bounder);
            continue;
        }
        const size_t most = walk->stack.count > SUBTRIANGLE_ROOM / 2 ? NODE_WIDTH / 2 : SUBTRIANGLE_BATCH;
        const size_t count = walk->stack.count < most ? walk->stack.count : most;
        bounder->work_left -= (int64_t)step(walk, count);
        for (size_t i = 0; i < walk->stuck_count; i++)
            resolve_stuck(bounder, &walk->stuck[i]);
    }
}

static void start_walk(subtriangle_walk *walk, const bound_options *options, double scale)
{
    walk->limit = options->limit > 0 ? nextafterf((float)(options->limit * scale), 0) : INFINITY;
    walk->goal = LEAST_GOAL;
    walk->bound = 0;
    walk->errors = options->errors;
    walk->stack.count = 0;
    raise_goal(walk, (float)(options->enough * scale));
}

/* False when `arena` has failed. */
static bool open_bounder(bounder *bounder, const mesh *meshes[2], bound_surface surfaces[2], bool *seen[2],
                         arena *arena)
{
    box bounds = mesh_bounds(meshes[0]);
    const box second = mesh_bounds(meshes[1]);
    box_include(&bounds, second.lower);
    box_include(&bounds, second.upper);
    const float_space space = float_space_around(&bounds);
    for (int i = 0; i < 2; i++) {
        prepare_surface(&surfaces[i], meshes[i], &space, arena);
        seen[i] = ARENA_ZEROED(arena, bool, meshes[i]->vertex_count);
    }
    const int64_t work =
        WORK_AT_LEAST + WORK_PER_FACE * ((int64_t)meshes[0]->face_count + meshes[1]->face_count);
    *bounder = (struct bounder){ARENA_NEW(arena, subtriangle_walk, 1), .work_left = work,
                                .grant = work / GRANTS_PER_BUDGET, .search = SIMD_PICK(nearest_search_until),
                                .hint = LEAF_BIT};
    return !arena_failed(arena);
}

static void bound_both_ways(const mesh *meshes[2], const bound_options *options, bool *excluded[2],
                            arena *scratch, distance_bound *bound)
{
    bounder bounder;
    bound_surface surfaces[2];
    bool *seen[2];
    if (!open_bounder(&bounder, meshes, surfaces, seen, scratch))
        return;
    subtriangle_walk *walk = bounder.walk;
    const double scale = surfaces[0].index.space.scale;
    start_walk(walk, options, scale);
    for (int i = 0; i < 2; i++)
        raise_goal(walk, measure_vertices(&surfaces[i], &surfaces[1 - i], seen[i]));
    for (int i = 0; i < 2; i++) {
        walk->source = &surfaces[i];
        walk->target = &surfaces[1 - i];
        walk->from_second = i;
        bounder.excluded = excluded[i];
        bounder.hint = LEAF_BIT;
        bound_faces(&bounder, 0, meshes[i]->face_count);
    }
    *bound = (distance_bound){fminf(walk->bound, walk->limit) / scale, bounder.excluded_count};
}

bool bound_distance(const mesh *first, const mesh *second, const bound_options *options, arena *scratch,
                    distance_bound *bound)
{
    if (options->tries_overlay) {
        *bound = (distance_bound){
            SIMD_PICK(overlay_bound)(first, second, options->enough, options->errors, scratch), 0};
        if (isfinite(bound->distance) && (options->limit == 0 || bound->distance <= options->limit))
            return true;
        if (options->errors)
            memset(options->errors->reached, 0, second->face_count * sizeof *options->errors->reached);
    }
    const mesh *meshes[2] = {first, second};
    const bool both = first->face_count && second->face_count, limited = options->limit > 0;
    const arena_mark mark = arena_save(scratch);
    bool *excluded[2];
    for (int i = 0; i < 2; i++) {
        excluded[i] =
            options->excluded[i] ? options->excluded[i] : ARENA_NEW(scratch, bool, meshes[i]->face_count);
        if (excluded[i])
            memset(excluded[i], !both && limited, meshes[i]->face_count);
    }
    const uint32_t face_count = first->face_count + second->face_count;
    *bound = (distance_bound){limited || !face_count ? 0 : INFINITY, limited ? face_count : 0};
    if (both && !arena_failed(scratch))
        bound_both_ways(meshes, options, excluded, scratch, bound);
    arena_restore(scratch, mark);
    return !arena_failed(scratch);
}

bool bound_each_face(const mesh *source, const mesh *target, bool from_second, const bound_options *options,
                     arena *scratch)
{
    /* Faces that share a goal. More would fill the vectors better, and spread the worst one's error further.
     */
    enum { MOST_IN_RUN = 8 };
    const arena_mark mark = arena_save(scratch);
    bounder bounder;
    bound_surface surfaces[2];
    bool *seen[2];
    if (!target->face_count)
        memset(options->excluded[0], true, source->face_count);
    if (!target->face_count ||
        !open_bounder(&bounder, (const mesh *[]){source, target}, surfaces, seen, scratch))
        return !arena_failed(scratch);
    subtriangle_walk *walk = bounder.walk;
    walk->source = &surfaces[0];
    walk->target = &surfaces[1];
    walk->from_second = from_second;
    bounder.excluded = options->excluded[0];
    measure_vertices(walk->source, walk->target, seen[0]);
    for (uint32_t first = 0; first < source->face_count; first += MOST_IN_RUN) {
        start_walk(walk, options, walk->source->index.space.scale);
        raise_goal(walk, bounder.least_goal);
        bound_faces(&bounder, first,
                    source->face_count - first < MOST_IN_RUN ? source->face_count : first + MOST_IN_RUN);
    }
    arena_restore(scratch, mark);
    return true;
}
